-- SPDX-License-Identifier: Apache-2.0
-- The observer for classic or pipelined Wishbone, with plain ports.
-- docs/observer.md describes them.

library ieee;
  use ieee.std_logic_1164.all;
  use work.retire_pkg.all;
  use work.step_pkg.all;
  use work.chip_pkg.all;

entity observer_wishbone is
  generic (
    POINTS          : positive range 1 to 16384 := 1024;
    RANGES          : natural range 0 to 8 := 4;
    BUFFER_RECORDS  : positive := 256;
    FIRMWARE_POINTS : boolean := false;
    PIPELINED       : boolean := false;
    OUTSTANDING     : positive range 1 to 256 := 4;
    SEPARATE_FETCH  : boolean := false;
    BIG_ENDIAN      : boolean := false;
    WITH_RETIRE_TAP : boolean := false;
    RETIRE_PC_ONLY  : boolean := false
  );
  port (
    clk_i         : in    std_ulogic;
    cyc_i         : in    std_ulogic;
    stb_i         : in    std_ulogic;
    we_i          : in    std_ulogic;
    adr_i         : in    std_ulogic_vector(31 downto 0); -- In bytes. The two low bits are ignored.
    sel_i         : in    std_ulogic_vector(3 downto 0);
    dat_w_i       : in    std_ulogic_vector(31 downto 0);
    dat_r_i       : in    std_ulogic_vector(31 downto 0);
    ack_i         : in    std_ulogic;
    err_i         : in    std_ulogic := '0';
    rty_i         : in    std_ulogic := '0';
    stall_i       : in    std_ulogic := '0';
    instruction_i : in    std_ulogic := '0'; -- This request is a fetch.
    master_i      : in    std_ulogic_vector(3 downto 0) := (others => '0');
    -- With SEPARATE_FETCH: the instruction bus.
    fetch_cyc_i   : in    std_ulogic := '0';
    fetch_stb_i   : in    std_ulogic := '0';
    fetch_adr_i   : in    std_ulogic_vector(31 downto 0) := (others => '0');
    fetch_ack_i   : in    std_ulogic := '0';
    fetch_err_i   : in    std_ulogic := '0';
    fetch_stall_i : in    std_ulogic := '0';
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
end entity observer_wishbone;

architecture rtl of observer_wishbone is

  -- On one classic bus, a fetch and an access never end in the same cycle.
  constant ONE_LANE : boolean := not (PIPELINED or SEPARATE_FETCH);

  function accepts (request : std_ulogic; answer : std_ulogic; stall : std_ulogic)
    return std_ulogic is
  begin
    if PIPELINED then
      return request and not stall;
    end if;
    return request and answer;
  end function accepts;

  signal live            : std_ulogic;
  signal valid           : std_ulogic;
  signal kind            : kind_t;
  signal address         : word_t;
  signal detail          : detail_t;
  signal value           : word_t;
  signal instruction     : std_ulogic;
  signal access_kind     : kind_t;
  signal access_address  : word_t;
  signal fetched         : std_ulogic;
  signal fetched_address : word_t;
  signal fetch_kind      : kind_t;
  signal fetch_address   : word_t;
  signal retire          : retire_t;

  signal chip_slave : chip_access_t;

begin

  instruction <= instruction_i and to_logic(not SEPARATE_FETCH and master_i = "0000");

  accesses : entity work.wishbone_tap
    generic map (
      PIPELINED   => PIPELINED,
      OUTSTANDING => OUTSTANDING,
      BIG_ENDIAN  => BIG_ENDIAN
    )
    port map (
      clk_i         => clk_i,
      live_i        => live,
      cyc_i         => cyc_i,
      stb_i         => stb_i,
      we_i          => we_i,
      adr_i         => adr_i,
      sel_i         => sel_i,
      dat_w_i       => dat_w_i,
      dat_r_i       => dat_r_i,
      ack_i         => ack_i,
      err_i         => err_i,
      rty_i         => rty_i,
      stall_i       => stall_i,
      instruction_i => instruction,
      master_i      => master_i,
      kind_o        => access_kind,
      address_o     => access_address,
      detail_o      => detail,
      value_o       => value
    );

  fetched         <= accepts(fetch_cyc_i and fetch_stb_i, fetch_ack_i or fetch_err_i, fetch_stall_i)
             when SEPARATE_FETCH else
             accepts(cyc_i and stb_i and instruction, ack_i or err_i, stall_i);
  fetched_address <= fetch_adr_i(31 downto 2) & "00" when SEPARATE_FETCH else
                     adr_i(31 downto 2) & "00";

  valid   <= to_logic(kind /= KIND_NONE);
  kind    <= fetch_kind when ONE_LANE and is_code(fetch_kind) else access_kind;
  address <= fetch_address when ONE_LANE and is_code(fetch_kind) else access_address;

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
      WITH_FETCH_LANE => not ONE_LANE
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
      fetch_valid_i   => fetched,
      fetch_address_i => fetched_address,
      fetch_kind_o    => fetch_kind,
      fetch_address_o => fetch_address,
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
