-- SPDX-License-Identifier: Apache-2.0
-- The observer for AHB 2.0 or AHB-Lite, with plain ports.
-- docs/observer.md describes them.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;
  use work.step_pkg.all;
  use work.chip_pkg.all;

entity observer_ahb is
  generic (
    POINTS          : positive range 1 to 16384 := 1024;
    RANGES          : natural range 0 to 8 := 4;
    BUFFER_RECORDS  : positive := 256;
    MONITORS        : natural range 0 to 32 := 0;
    FIRMWARE_POINTS : boolean := false;
    CPU_MASTER      : natural range 0 to 15 := 0;
    MARKED_JUMPS    : boolean := false;
    SEPARATE_FETCH  : boolean := false;
    BIG_ENDIAN      : boolean := false;
    WITH_RETIRE_TAP : boolean := false;
    RETIRE_PC_ONLY  : boolean := false;
    PRESET_TIME     : boolean := false -- For tests: the TIME registers exist.
  );
  port (
    clk_i     : in    std_ulogic;
    haddr_i   : in    std_ulogic_vector(31 downto 0);
    htrans_i  : in    std_ulogic_vector(1 downto 0);
    hwrite_i  : in    std_ulogic;
    hsize_i   : in    std_ulogic_vector(2 downto 0);
    hburst_i  : in    std_ulogic_vector(2 downto 0) := (others => '0');
    hprot_i   : in    std_ulogic_vector(3 downto 0);
    hwdata_i  : in    std_ulogic_vector(31 downto 0);
    hrdata_i  : in    std_ulogic_vector(31 downto 0);
    hready_i  : in    std_ulogic;
    hresp_i   : in    std_ulogic_vector(1 downto 0) := (others => '0');
    hmaster_i : in    std_ulogic_vector(3 downto 0) := (others => '0');
    -- With SEPARATE_FETCH: the instruction bus, which is AHB-Lite.
    fetch_haddr_i  : in    std_ulogic_vector(31 downto 0) := (others => '0');
    fetch_htrans_i : in    std_ulogic_vector(1 downto 0) := (others => '0');
    fetch_hsize_i  : in    std_ulogic_vector(2 downto 0) := (others => '0');
    fetch_hready_i : in    std_ulogic := '0';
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
    -- With MONITORS: the SoC's reset, a slave, and what they raise. FIRMWARE_POINTS has the slave.
    soc_rst_i      : in    std_ulogic := '0';
    slave_select_i : in    std_ulogic := '0';
    slave_write_i  : in    std_ulogic := '0';
    slave_index_i  : in    std_ulogic_vector(13 downto 0) := (others => '0');
    slave_wdata_i  : in    std_ulogic_vector(31 downto 0) := (others => '0');
    slave_rdata_o  : out   std_ulogic_vector(31 downto 0);
    alarm_o        : out   std_ulogic;
    irq_o          : out   std_ulogic;
    triggered_o    : out   std_ulogic;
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
end entity observer_ahb;

architecture rtl of observer_ahb is

  signal live        : std_ulogic;
  signal bus_code    : std_ulogic;
  signal valid       : std_ulogic;
  signal kind        : kind_t;
  signal address     : word_t;
  signal detail      : detail_t;
  signal value       : word_t;
  signal stamp       : std_ulogic;
  signal m2s         : ahb_m2s_t;
  signal s2m         : ahb_s2m_t;
  signal master      : std_ulogic_vector(3 downto 0);
  signal tap_valid   : std_ulogic;
  signal tap_kind    : kind_t;
  signal tap_address : word_t;
  signal tap_detail  : detail_t;
  signal tap_value   : word_t;
  signal tap_stamp   : std_ulogic;
  signal retire      : retire_t;

  signal chip_request : chip_access_t;
  signal chip_slave   : chip_access_t;
  signal chip_feed    : chip_feed_t;
  signal chip_data    : word_t;
  signal chip_busy    : std_ulogic;
  signal chip_start   : std_ulogic;
  signal chip_stop    : std_ulogic;

begin

  assert not (MARKED_JUMPS and SEPARATE_FETCH)
    report "MARKED_JUMPS needs one shared bus" severity failure;

  assert MONITORS = 0 or not BIG_ENDIAN
    report "MONITORS need a little-endian bus" severity failure;

  m2s <= (haddr => haddr_i, htrans => htrans_i, hwrite => hwrite_i, hsize => hsize_i,
          hburst => hburst_i, hprot  => hprot_i or ("000" & to_logic(SEPARATE_FETCH)),
    hwdata => hwdata_i);
  s2m <= (hrdata => hrdata_i, hready => hready_i, hresp => hresp_i(0));

  -- Records call the CPU master 0, so the two trade numbers.
  master <= "0000" when unsigned(hmaster_i) = CPU_MASTER else
            std_ulogic_vector(to_unsigned(CPU_MASTER, 4)) when hmaster_i = "0000" else
            hmaster_i;

  bus_tap : entity work.ahb_tap
    generic map (
      BIG_ENDIAN   => BIG_ENDIAN,
      WITH_OPEN    => not SEPARATE_FETCH,
      MARKED_JUMPS => MARKED_JUMPS
    )
    port map (
      clk_i     => clk_i,
      rst_i     => target_rst_o,
      live_i    => live,
      code_i    => bus_code,
      m2s_i     => m2s,
      s2m_i     => s2m,
      retry_i   => hresp_i(1),
      master_i  => master,
      valid_o   => tap_valid,
      kind_o    => tap_kind,
      address_o => tap_address,
      detail_o  => tap_detail,
      value_o   => tap_value,
      stamp_o   => tap_stamp
    );

  timing : if SEPARATE_FETCH generate

    -- An access bears the cycle in which it ends, so that no later fetch overtakes it.
    delay : process (clk_i) is
    begin
      if rising_edge(clk_i) then
        valid   <= tap_valid;
        kind    <= tap_kind;
        address <= tap_address;
        detail  <= tap_detail;
        value   <= tap_value;
      end if;
    end process delay;

    stamp <= '1';

  else generate
    valid   <= tap_valid;
    kind    <= tap_kind;
    address <= tap_address;
    detail  <= tap_detail;
    value   <= tap_value;
    stamp   <= tap_stamp;
  end generate timing;

  retire <= to_retire(retire_valid_i, retire_pc_i, retire_compressed_i, retire_next_pc_i,
                      retire_trap_i, retire_intr_i, retire_busy_i);

  monitoring : if MONITORS > 0 generate

    blocks : entity work.observer_chip
      generic map (
        MONITORS      => MONITORS,
        ACCESS_AT_END => SEPARATE_FETCH
      )
      port map (
        clk_i      => clk_i,
        rst_i      => soc_rst_i,
        observed_i => live,
        over_i     => not (target_rst_o or live),
        m2s_i      => m2s,
        s2m_i      => s2m,
        master_i   => master,
        retire_i   => retire,
        slave_i    => chip_slave,
        feed_i     => chip_feed,
        link_i     => chip_request,
        data_o     => chip_data,
        busy_o     => chip_busy,
        start_o    => chip_start,
        stop_o     => chip_stop,
        alarm_o    => alarm_o,
        irq_o      => irq_o
      );

  else generate
    chip_data  <= (others => '0');
    chip_busy  <= '0';
    chip_start <= '0';
    chip_stop  <= '0';
    alarm_o    <= '0';
    irq_o      <= '0';
  end generate monitoring;

  chip_slave  <= (slave_select_i, slave_write_i, slave_index_i, slave_wdata_i);
  triggered_o <= chip_stop;

  core : entity work.observer_core
    generic map (
      MONITORS        => MONITORS,
      FIRMWARE_POINTS => FIRMWARE_POINTS,
      PRESET_TIME     => PRESET_TIME,
      POINTS          => POINTS,
      RANGES          => RANGES,
      BUFFER_RECORDS  => BUFFER_RECORDS,
      WITH_RETIRE_TAP => WITH_RETIRE_TAP,
      RETIRE_PC_ONLY  => RETIRE_PC_ONLY,
      MARKED_JUMPS    => MARKED_JUMPS,
      WITH_FETCH_LANE => SEPARATE_FETCH
    )
    port map (
      clk_i           => clk_i,
      target_rst_o    => target_rst_o,
      live_o          => live,
      bus_code_o      => bus_code,
      bus_valid_i     => valid,
      bus_kind_i      => kind,
      bus_address_i   => address,
      bus_detail_i    => detail,
      bus_value_i     => value,
      bus_stamp_i     => stamp,
      fetch_valid_i   => fetch_hready_i and fetch_htrans_i(1),
      fetch_address_i => fetch_haddr_i,
      fetch_wide_i    => fetch_hsize_i(1),
      retire_i        => retire,
      stop_i          => stop_i or chip_stop,
      chip_request_o  => chip_request,
      chip_data_i     => chip_data,
      chip_busy_i     => chip_busy,
      chip_start_i    => chip_start,
      chip_slave_i    => chip_slave,
      chip_feed_o     => chip_feed,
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
