-- SPDX-License-Identifier: Apache-2.0
-- The observer for one AHB-Lite bus and a retirement port, both as records. The reference SoC uses
-- it. docs/observer.md describes the ports.

library ieee;
  use ieee.std_logic_1164.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;
  use work.step_pkg.all;
  use work.chip_pkg.all;

entity observer is
  generic (
    POINTS          : positive range 1 to 16384 := 1024;
    RANGES          : natural range 0 to 8      := 4;
    BUFFER_RECORDS  : positive                  := 256;
    MONITORS : natural range 0 to 32 := 0;
    FIRMWARE_POINTS : boolean := false;
    MARKED_JUMPS    : boolean                   := true;
    WITH_RETIRE_TAP : boolean                   := true
  );
  port (
    clk_i        : in    std_ulogic;
    ahb_m2s_i    : in    ahb_m2s_t;
    ahb_s2m_i    : in    ahb_s2m_t;
    hmaster_i    : in    std_ulogic;
    retire_i     : in    retire_t;
    stop_i       : in    std_ulogic;
    target_rst_o : out   std_ulogic;
    hold_o       : out   std_ulogic;
    -- With MONITORS: the SoC's reset, a slave, and what they raise. FIRMWARE_POINTS has the slave.
    soc_rst_i : in std_ulogic := '0';
    slave_select_i : in std_ulogic := '0';
    slave_write_i : in std_ulogic := '0';
    slave_index_i : in std_ulogic_vector(13 downto 0) := (others => '0');
    slave_wdata_i : in std_ulogic_vector(31 downto 0) := (others => '0');
    slave_rdata_o : out std_ulogic_vector(31 downto 0);
    alarm_o : out std_ulogic;
    irq_o : out std_ulogic;
    triggered_o : out std_ulogic;
    link_clk_i   : in    std_ulogic;
    link_rst_i   : in    std_ulogic;
    rx_data_i    : in    std_ulogic_vector(7 downto 0);
    rx_valid_i   : in    std_ulogic;
    rx_ready_o   : out   std_ulogic;
    tx_data_o    : out   std_ulogic_vector(7 downto 0);
    tx_valid_o   : out   std_ulogic;
    tx_ready_i   : in    std_ulogic;
    link_idle_o  : out   std_ulogic
  );
end entity observer;

architecture rtl of observer is

  signal rst : std_ulogic;
  signal live : std_ulogic;
  signal bus_code : std_ulogic;
  signal valid : std_ulogic;
  signal kind : kind_t;
  signal address : word_t;
  signal detail : detail_t;
  signal value : word_t;
  signal stamp : std_ulogic;

  signal chip_request : chip_access_t;
  signal chip_slave : chip_access_t;
  signal chip_feed : chip_feed_t;
  signal chip_data : word_t;
  signal chip_busy : std_ulogic;
  signal chip_start : std_ulogic;
  signal chip_stop : std_ulogic;

begin

  bus_tap : entity work.ahb_tap
    generic map (
      MARKED_JUMPS => MARKED_JUMPS
    )
    port map (
      clk_i => clk_i,
      rst_i => rst,
      live_i => live,
      code_i => bus_code,
      m2s_i => ahb_m2s_i,
      s2m_i => ahb_s2m_i,
      master_i => "000" & hmaster_i,
      valid_o => valid,
      kind_o => kind,
      address_o => address,
      detail_o => detail,
      value_o => value,
      stamp_o => stamp
    );

  monitoring : if MONITORS > 0 generate

    blocks : entity work.observer_chip
      generic map (
        MONITORS => MONITORS
      )
      port map (
        clk_i => clk_i,
        rst_i => soc_rst_i,
        over_i => not (rst or live),
        m2s_i => ahb_m2s_i,
        s2m_i => ahb_s2m_i,
        master_i => "000" & hmaster_i,
        retire_i => retire_i,
        slave_i => chip_slave,
        feed_i => chip_feed,
        link_i => chip_request,
        data_o => chip_data,
        busy_o => chip_busy,
        start_o => chip_start,
        stop_o => chip_stop,
        alarm_o => alarm_o,
        irq_o => irq_o
      );

  else generate
    chip_data <= (others => '0');
    chip_busy <= '0';
    chip_start <= '0';
    chip_stop <= '0';
    alarm_o <= '0';
    irq_o <= '0';
  end generate monitoring;

  chip_slave <= (slave_select_i, slave_write_i, slave_index_i, slave_wdata_i);
  triggered_o <= chip_stop;

  core : entity work.observer_core
    generic map (
      PRESET_TIME => true,
      MONITORS => MONITORS,
      FIRMWARE_POINTS => FIRMWARE_POINTS,
      POINTS => POINTS,
      RANGES => RANGES,
      BUFFER_RECORDS => BUFFER_RECORDS,
      MARKED_JUMPS => MARKED_JUMPS,
      WITH_RETIRE_TAP => WITH_RETIRE_TAP
    )
    port map (
      clk_i => clk_i,
      target_rst_o => rst,
      live_o => live,
      bus_code_o => bus_code,
      bus_valid_i => valid,
      bus_kind_i => kind,
      bus_address_i => address,
      bus_detail_i => detail,
      bus_value_i => value,
      bus_stamp_i => stamp,
      retire_i => retire_i,
      stop_i => stop_i or chip_stop,
      chip_request_o => chip_request,
      chip_data_i => chip_data,
      chip_busy_i => chip_busy,
      chip_start_i => chip_start,
      chip_slave_i => chip_slave,
      chip_feed_o => chip_feed,
      slave_data_o => slave_rdata_o,
      hold_o => hold_o,
      link_clk_i => link_clk_i,
      link_rst_i => link_rst_i,
      rx_data_i => rx_data_i,
      rx_valid_i => rx_valid_i,
      rx_ready_o => rx_ready_o,
      tx_data_o => tx_data_o,
      tx_valid_o => tx_valid_o,
      tx_ready_i => tx_ready_i,
      link_idle_o => link_idle_o
    );

  target_rst_o <= rst;

end architecture rtl;
