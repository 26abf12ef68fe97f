-- SPDX-License-Identifier: Apache-2.0
-- The observer: watches an AHB-Lite bus and a retirement port, and sends timed records down a link.
-- It only listens to the SoC and never stalls it. docs/observer.md describes the ports.

library ieee;
  use ieee.std_logic_1164.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer is
  generic (
    POINTS          : positive range 1 to 16384 := 1024;
    RANGES          : natural range 0 to 8      := 4;
    BUFFER_RECORDS  : positive                  := 256;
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

  constant INDEX_BITS  : positive := bits_for(POINTS, 8);
  constant BUFFER_BITS : positive := bits_for(BUFFER_RECORDS, 7);

  -- In the SoC clock's domain.
  signal rst      : std_ulogic;
  signal running  : std_ulogic;
  signal live     : std_ulogic;
  signal tick     : std_ulogic;
  signal finished : std_ulogic;
  signal full     : std_ulogic;
  signal roomy    : std_ulogic;
  signal push     : std_ulogic;
  signal now      : cycle_t;

  signal ahb_valid   : std_ulogic;
  signal ahb_kind    : kind_t;
  signal ahb_address : word_t;
  signal ahb_detail  : detail_t;
  signal ahb_value   : word_t;
  signal ahb_stamp   : std_ulogic;

  signal bus_kind    : kind_t;
  signal bus_address : word_t;
  signal bus_detail  : detail_t;
  signal bus_value   : word_t;
  signal bus_cycle   : cycle_t;

  signal core_kind    : kind_t;
  signal core_address : word_t;
  signal core_detail  : detail_t;
  signal core_value   : word_t;
  signal core_cycle   : cycle_t;

  signal kept_bus_kind  : kind_t;
  signal kept_bus_value : word_t;
  signal kept_core_kind : kind_t;

  -- In the link clock's domain.
  signal setting       : setting_t;
  signal mode          : std_ulogic_vector(1 downto 0);
  signal bus_code      : std_ulogic;
  signal run           : std_ulogic;
  signal halt          : std_ulogic;
  signal stream_rst    : std_ulogic;
  signal answering     : std_ulogic;
  signal commands_idle : std_ulogic;
  signal buffer_empty  : std_ulogic;
  signal stream_valid  : std_ulogic;
  signal answer        : octet_t;
  signal stream        : octet_t;

  signal head_kind    : kind_t;
  signal head_address : word_t;
  signal head_detail  : detail_t;
  signal head_value   : word_t;
  signal head_cycle   : cycle_t;
  signal head_valid   : std_ulogic;
  signal head_ready   : std_ulogic;

  signal encoder_idle : std_ulogic;
  signal quiet        : std_ulogic := '0';

begin

  listener : entity work.observer_commands
    generic map (
      INDEX_BITS      => INDEX_BITS,
      RANGES          => RANGES,
      BUFFER_BITS     => BUFFER_BITS,
      MARKED_JUMPS    => MARKED_JUMPS,
      WITH_RETIRE_TAP => WITH_RETIRE_TAP
    )
    port map (
      clk_i      => link_clk_i,
      rst_i      => link_rst_i,
      rx_data_i  => rx_data_i,
      rx_valid_i => rx_valid_i,
      rx_ready_o => rx_ready_o,
      tx_data_o  => answer,
      tx_valid_o => answering,
      tx_ready_i => tx_ready_i,
      setting_o  => setting,
      running_i  => running,
      run_o      => run,
      halt_o     => halt,
      idle_o     => commands_idle
    );

  modes : entity work.observer_register
    generic map (
      NUMBER => REGISTER_MODE,
      BITS   => mode'length
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting,
      value_o    => mode
    );

  timer : entity work.observer_timer
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting,
      run_i      => run,
      halt_i     => halt,
      clk_i      => clk_i,
      stop_i     => stop_i,
      rst_o      => rst,
      running_o  => running,
      live_o     => live,
      cycle_o    => now,
      tick_o     => tick,
      finished_o => finished
    );

  bus_code <= not mode(MODE_RETIRE);

  bus_tap : entity work.ahb_tap
    generic map (
      MARKED_JUMPS => MARKED_JUMPS
    )
    port map (
      clk_i     => clk_i,
      rst_i     => rst,
      live_i    => live,
      code_i    => bus_code,
      m2s_i     => ahb_m2s_i,
      s2m_i     => ahb_s2m_i,
      master_i  => "000" & hmaster_i,
      valid_o   => ahb_valid,
      kind_o    => ahb_kind,
      address_o => ahb_address,
      detail_o  => ahb_detail,
      value_o   => ahb_value,
      stamp_o   => ahb_stamp
    );

  bus_filter : entity work.observer_channel
    generic map (
      INDEX_BITS => INDEX_BITS,
      RANGES     => RANGES,
      PREFETCHES => true
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting,
      clk_i      => clk_i,
      rst_i      => rst,
      enable_i   => '1',
      flow_i     => mode(MODE_FLOW),
      cycle_i    => now,
      valid_i    => ahb_valid,
      kind_i     => ahb_kind,
      address_i  => ahb_address,
      detail_i   => ahb_detail,
      value_i    => ahb_value,
      stamp_i    => ahb_stamp,
      kind_o     => bus_kind,
      address_o  => bus_address,
      detail_o   => bus_detail,
      value_o    => bus_value,
      cycle_o    => bus_cycle
    );

  core : if WITH_RETIRE_TAP generate

    signal listening    : std_ulogic;
    signal step_valid   : std_ulogic;
    signal step_kind    : kind_t;
    signal step_address : word_t;
    signal step_stamp   : std_ulogic;

  begin

    listening <= live and mode(MODE_RETIRE);

    core_tap : entity work.retire_tap
      port map (
        clk_i     => clk_i,
        rst_i     => rst,
        live_i    => listening,
        retire_i  => retire_i,
        valid_o   => step_valid,
        kind_o    => step_kind,
        address_o => step_address,
        stamp_o   => step_stamp
      );

    core_filter : entity work.observer_channel
      generic map (
        INDEX_BITS => INDEX_BITS,
        RANGES     => RANGES,
        PREFETCHES => false
      )
      port map (
        link_clk_i => link_clk_i,
        setting_i  => setting,
        clk_i      => clk_i,
        rst_i      => rst,
        enable_i   => mode(MODE_RETIRE),
        flow_i     => mode(MODE_FLOW),
        cycle_i    => now,
        valid_i    => step_valid,
        kind_i     => step_kind,
        address_i  => step_address,
        detail_i   => (others => '0'),
        value_i    => (others => '0'),
        stamp_i    => step_stamp,
        kind_o     => core_kind,
        address_o  => core_address,
        detail_o   => core_detail,
        value_o    => core_value,
        cycle_o    => core_cycle
      );

  else generate
    core_kind    <= KIND_NONE;
    core_address <= (others => '0');
    core_detail  <= (others => '0');
    core_value   <= (others => '0');
    core_cycle   <= now;
  end generate core;

  gate : entity work.observer_gate
    port map (
      clk_i       => clk_i,
      rst_i       => rst,
      tick_i      => tick,
      finished_i  => finished,
      full_i      => full,
      roomy_i     => roomy,
      bus_kind_i  => bus_kind,
      bus_value_i => bus_value,
      core_kind_i => core_kind,
      push_o      => push,
      bus_kind_o  => kept_bus_kind,
      bus_value_o => kept_bus_value,
      core_kind_o => kept_core_kind
    );

  stream_rst <= not run;

  queue : entity work.observer_buffer
    generic map (
      ADDRESS_BITS   => BUFFER_BITS,
      WITH_CORE_LANE => WITH_RETIRE_TAP
    )
    port map (
      clk_i          => clk_i,
      rst_i          => rst,
      push_i         => push,
      bus_kind_i     => kept_bus_kind,
      bus_address_i  => bus_address,
      bus_detail_i   => bus_detail,
      bus_value_i    => kept_bus_value,
      bus_cycle_i    => bus_cycle,
      core_kind_i    => kept_core_kind,
      core_address_i => core_address,
      core_detail_i  => core_detail,
      core_value_i   => core_value,
      core_cycle_i   => core_cycle,
      full_o         => full,
      roomy_o        => roomy,
      link_clk_i     => link_clk_i,
      link_rst_i     => stream_rst,
      valid_o        => head_valid,
      ready_i        => head_ready,
      kind_o         => head_kind,
      address_o      => head_address,
      detail_o       => head_detail,
      value_o        => head_value,
      cycle_o        => head_cycle,
      hold_o         => hold_o,
      empty_o        => buffer_empty
    );

  coder : entity work.observer_encoder
    port map (
      clk_i      => link_clk_i,
      rst_i      => stream_rst,
      valid_i    => head_valid,
      ready_o    => head_ready,
      kind_i     => head_kind,
      address_i  => head_address,
      detail_i   => head_detail,
      value_i    => head_value,
      cycle_i    => head_cycle,
      tx_data_o  => stream,
      tx_valid_o => stream_valid,
      tx_ready_i => tx_ready_i,
      idle_o     => encoder_idle
    );

  -- A register, so that a simulator need not work this out again in every SoC cycle.
  settle : process (link_clk_i) is
  begin
    if rising_edge(link_clk_i) then
      quiet <= commands_idle and buffer_empty and encoder_idle and not (head_valid or rx_valid_i);
    end if;
  end process settle;

  target_rst_o <= rst;
  tx_data_o    <= answer when answering = '1' else
                  stream;
  tx_valid_o   <= answering or stream_valid;
  link_idle_o  <= quiet and buffer_empty;

end architecture rtl;
