-- SPDX-License-Identifier: Apache-2.0
-- observer_ahb for one AHB-Lite bus and a retirement port, both as records. The reference SoC uses
-- it. docs/observer.md describes the ports.

library ieee;
  use ieee.std_logic_1164.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;

entity observer is
  generic (
    POINTS          : positive range 1 to 16384 := 1024;
    RANGES          : natural range 0 to 8      := 4;
    BUFFER_RECORDS  : positive                  := 256;
    MONITORS        : natural range 0 to 32 := 0;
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
end entity observer;

architecture rtl of observer is

begin

  plain : entity work.observer_ahb
    generic map (
      POINTS          => POINTS,
      RANGES          => RANGES,
      BUFFER_RECORDS  => BUFFER_RECORDS,
      MONITORS        => MONITORS,
      FIRMWARE_POINTS => FIRMWARE_POINTS,
      MARKED_JUMPS    => MARKED_JUMPS,
      WITH_RETIRE_TAP => WITH_RETIRE_TAP,
      PRESET_TIME     => true
    )
    port map (
      clk_i               => clk_i,
      haddr_i             => ahb_m2s_i.haddr,
      htrans_i            => ahb_m2s_i.htrans,
      hwrite_i            => ahb_m2s_i.hwrite,
      hsize_i             => ahb_m2s_i.hsize,
      hburst_i            => ahb_m2s_i.hburst,
      hprot_i             => ahb_m2s_i.hprot,
      hwdata_i            => ahb_m2s_i.hwdata,
      hrdata_i            => ahb_s2m_i.hrdata,
      hready_i            => ahb_s2m_i.hready,
      hresp_i             => '0' & ahb_s2m_i.hresp,
      hmaster_i           => "000" & hmaster_i,
      retire_valid_i      => retire_i.valid,
      retire_pc_i         => retire_i.pc_rdata,
      retire_compressed_i => retire_i.compressed,
      retire_next_pc_i    => retire_i.pc_wdata,
      retire_trap_i       => retire_i.trap,
      retire_intr_i       => retire_i.intr,
      retire_busy_i       => retire_i.busy,
      stop_i              => stop_i,
      target_rst_o        => target_rst_o,
      hold_o              => hold_o,
      soc_rst_i           => soc_rst_i,
      slave_select_i      => slave_select_i,
      slave_write_i       => slave_write_i,
      slave_index_i       => slave_index_i,
      slave_wdata_i       => slave_wdata_i,
      slave_rdata_o       => slave_rdata_o,
      alarm_o             => alarm_o,
      irq_o               => irq_o,
      triggered_o         => triggered_o,
      link_clk_i          => link_clk_i,
      link_rst_i          => link_rst_i,
      rx_data_i           => rx_data_i,
      rx_valid_i          => rx_valid_i,
      rx_ready_o          => rx_ready_o,
      tx_data_o           => tx_data_o,
      tx_valid_o          => tx_valid_o,
      tx_ready_i          => tx_ready_i,
      link_idle_o         => link_idle_o
    );

end architecture rtl;
