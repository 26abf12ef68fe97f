-- SPDX-License-Identifier: Apache-2.0
-- The observer for AXI4-Lite, with plain ports.
-- docs/observer.md describes them.

library ieee;
  use ieee.std_logic_1164.all;
  use work.retire_pkg.all;
  use work.step_pkg.all;
  use work.chip_pkg.all;

entity observer_axi_lite is
  generic (
    POINTS          : positive range 1 to 16384 := 1024;
    RANGES          : natural range 0 to 8 := 4;
    BUFFER_RECORDS  : positive := 256;
    FIRMWARE_POINTS : boolean := false;
    OUTSTANDING     : positive range 1 to 256 := 4;
    SEPARATE_FETCH  : boolean := false;
    BIG_ENDIAN      : boolean := false;
    WITH_RETIRE_TAP : boolean := false;
    RETIRE_PC_ONLY  : boolean := false
  );
  port (
    clk_i     : in    std_ulogic;
    aresetn_i : in    std_ulogic;
    awvalid_i : in    std_ulogic;
    awready_i : in    std_ulogic;
    awaddr_i  : in    std_ulogic_vector(31 downto 0);
    wvalid_i  : in    std_ulogic;
    wready_i  : in    std_ulogic;
    wdata_i   : in    std_ulogic_vector(31 downto 0);
    wstrb_i   : in    std_ulogic_vector(3 downto 0);
    bvalid_i  : in    std_ulogic;
    bready_i  : in    std_ulogic;
    bresp_i   : in    std_ulogic_vector(1 downto 0) := (others => '0');
    arvalid_i : in    std_ulogic;
    arready_i : in    std_ulogic;
    araddr_i  : in    std_ulogic_vector(31 downto 0);
    arprot_i  : in    std_ulogic_vector(2 downto 0) := (others => '0'); -- Bit 2 marks a fetch.
    rvalid_i  : in    std_ulogic;
    rready_i  : in    std_ulogic;
    rdata_i   : in    std_ulogic_vector(31 downto 0);
    rresp_i   : in    std_ulogic_vector(1 downto 0) := (others => '0');
    -- With SEPARATE_FETCH: the instruction bus.
    fetch_arvalid_i : in    std_ulogic := '0';
    fetch_arready_i : in    std_ulogic := '0';
    fetch_araddr_i  : in    std_ulogic_vector(31 downto 0) := (others => '0');
    -- With WITH_RETIRE_TAP.
    retire_valid_i      : in    std_ulogic := '0';
    retire_pc_i         : in    std_ulogic_vector(31 downto 0) := (others => '0');
    retire_compressed_i : in    std_ulogic := '0';
    -- Unless RETIRE_PC_ONLY.
    retire_next_pc_i : in    std_ulogic_vector(31 downto 0) := (others => '0');
    retire_trap_i    : in    std_ulogic := '0';
    retire_intr_i    : in    std_ulogic := '0';
    retire_busy_i    : in    std_ulogic := '0';
    -- The capture and the link.
    stop_i       : in    std_ulogic := '0';
    target_rst_o : out   std_ulogic;
    hold_o       : out   std_ulogic;
    -- With FIRMWARE_POINTS.
    slave_select_i : in    std_ulogic := '0';
    slave_write_i  : in    std_ulogic := '0';
    slave_index_i  : in    std_ulogic_vector(13 downto 0) := (others => '0');
    slave_wdata_i  : in    std_ulogic_vector(31 downto 0) := (others => '0');
    slave_rdata_o  : out   std_ulogic_vector(31 downto 0);
    link_clk_i     : in    std_ulogic;
    link_rst_i     : in    std_ulogic;
    rx_data_i      : in    std_ulogic_vector(7 downto 0);
    rx_valid_i     : in    std_ulogic;
    rx_ready_o     : out   std_ulogic;
    tx_data_o      : out   std_ulogic_vector(7 downto 0);
    tx_valid_o     : out   std_ulogic;
    tx_ready_i     : in    std_ulogic;
    link_idle_o    : out   std_ulogic
  );
end entity observer_axi_lite;

architecture rtl of observer_axi_lite is

  signal live            : std_ulogic;
  signal valid           : std_ulogic;
  signal kind            : kind_t;
  signal address         : word_t;
  signal detail          : detail_t;
  signal value           : word_t;
  signal instruction     : std_ulogic;
  signal write_kind      : kind_t;
  signal write_address   : word_t;
  signal write_detail    : detail_t;
  signal write_value     : word_t;
  signal fetched         : std_ulogic;
  signal fetched_address : word_t;
  signal retire          : retire_t;

  signal chip_slave : chip_access_t;

begin

  instruction <= arprot_i(2) and to_logic(not SEPARATE_FETCH);

  accesses : entity work.axi_lite_tap
    generic map (
      OUTSTANDING => OUTSTANDING,
      BIG_ENDIAN  => BIG_ENDIAN
    )
    port map (
      clk_i           => clk_i,
      live_i          => live,
      aresetn_i       => aresetn_i,
      awvalid_i       => awvalid_i,
      awready_i       => awready_i,
      awaddr_i        => awaddr_i,
      wvalid_i        => wvalid_i,
      wready_i        => wready_i,
      wdata_i         => wdata_i,
      wstrb_i         => wstrb_i,
      bvalid_i        => bvalid_i,
      bready_i        => bready_i,
      bresp_i         => bresp_i,
      arvalid_i       => arvalid_i,
      arready_i       => arready_i,
      araddr_i        => araddr_i,
      rvalid_i        => rvalid_i,
      rready_i        => rready_i,
      rdata_i         => rdata_i,
      rresp_i         => rresp_i,
      instruction_i   => instruction,
      read_kind_o     => kind,
      read_address_o  => address,
      read_detail_o   => detail,
      read_value_o    => value,
      write_kind_o    => write_kind,
      write_address_o => write_address,
      write_detail_o  => write_detail,
      write_value_o   => write_value
    );

  valid           <= to_logic(kind /= KIND_NONE);
  fetched         <= fetch_arvalid_i and fetch_arready_i when SEPARATE_FETCH else
             arvalid_i and arready_i and instruction;
  fetched_address <= fetch_araddr_i(31 downto 2) & "00" when SEPARATE_FETCH else
                     araddr_i(31 downto 2) & "00";

  retire <= to_retire(retire_valid_i, retire_pc_i, retire_compressed_i, retire_next_pc_i,
                      retire_trap_i, retire_intr_i, retire_busy_i);

  chip_slave <= (slave_select_i, slave_write_i, slave_index_i, slave_wdata_i);

  core : entity work.observer_core
    generic map (
      FIRMWARE_POINTS => FIRMWARE_POINTS,
      POINTS          => POINTS,
      RANGES          => RANGES,
      BUFFER_RECORDS  => BUFFER_RECORDS,
      WITH_RETIRE_TAP => WITH_RETIRE_TAP,
      RETIRE_PC_ONLY  => RETIRE_PC_ONLY,
      MARKED_JUMPS    => false,
      WITH_STROBES    => true,
      WITH_WRITE_LANE => true,
      WITH_FETCH_LANE => true
    )
    port map (
      clk_i           => clk_i,
      target_rst_o    => target_rst_o,
      live_o          => live,
      bus_valid_i     => valid,
      bus_kind_i      => kind,
      bus_address_i   => address,
      bus_detail_i    => detail,
      bus_value_i     => value,
      bus_stamp_i     => '1',
      write_kind_i    => write_kind,
      write_address_i => write_address,
      write_detail_i  => write_detail,
      write_value_i   => write_value,
      fetch_valid_i   => fetched,
      fetch_address_i => fetched_address,
      retire_i        => retire,
      stop_i          => stop_i,
      chip_slave_i    => chip_slave,
      slave_data_o    => slave_rdata_o,
      hold_o          => hold_o,
      link_clk_i      => link_clk_i,
      link_rst_i      => link_rst_i,
      rx_data_i       => rx_data_i,
      rx_valid_i      => rx_valid_i,
      rx_ready_o      => rx_ready_o,
      tx_data_o       => tx_data_o,
      tx_valid_o      => tx_valid_o,
      tx_ready_i      => tx_ready_i,
      link_idle_o     => link_idle_o
    );

end architecture rtl;
