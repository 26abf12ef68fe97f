-- SPDX-License-Identifier: Apache-2.0
-- The observer, for any bus: filters the taps' steps, and sends timed records down a link. It only
-- listens to the SoC and never stalls it. A thin wrapper for each bus adds the taps.
--
-- Up to three steps arrive in a cycle, each in a lane with a point table of its own: the bus's, a
-- write on a bus that reads at the same time, and code from a second bus or the retirement port.

library ieee;
  use ieee.std_logic_1164.all;
  use work.retire_pkg.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity observer_core is
  generic (
    POINTS          : positive range 1 to 16384 := 1024;
    RANGES          : natural range 0 to 8      := 4;
    BUFFER_RECORDS  : positive                  := 256;
    MARKED_JUMPS    : boolean                   := true;
    WITH_RETIRE_TAP : boolean                   := true;
    MONITORS        : natural range 0 to 32 := 0;
    FIRMWARE_POINTS : boolean := false;
    RETIRE_PC_ONLY  : boolean := false;
    PRESET_TIME     : boolean := false; -- For tests: the TIME registers exist.
    WITH_STROBES    : boolean := false; -- Steps may be KIND_LOST, or of SIZE_SCATTERED.
    WITH_WRITE_LANE : boolean := false;
    WITH_FETCH_LANE : boolean := false
  );
  port (
    clk_i : in    std_ulogic;
    -- For the taps: this cycle is observed, and fetches are wanted. target_rst_o resets them.
    live_o        : out   std_ulogic;
    bus_code_o    : out   std_ulogic;
    bus_valid_i   : in    std_ulogic;
    bus_kind_i    : in    kind_t;
    bus_address_i : in    word_t;
    bus_detail_i  : in    detail_t;
    bus_value_i   : in    word_t;
    bus_stamp_i   : in    std_ulogic;
    -- This step bears the cycle before, and is absent when of KIND_NONE. Writes and fetches share
    -- the bus's time in the buffer, so with either lane bus_stamp_i must stay high.
    write_kind_i    : in    kind_t := KIND_NONE;
    write_address_i : in    word_t := (others => '0');
    write_detail_i  : in    detail_t := (others => '0');
    write_value_i   : in    word_t := (others => '0');
    -- A fetch that a bus accepts now. Its step enters the fetch lane, or else is the wrapper's.
    fetch_valid_i   : in    std_ulogic := '0';
    fetch_address_i : in    word_t := (others => '0');
    fetch_wide_i    : in    std_ulogic := '1';
    fetch_kind_o    : out   kind_t;
    fetch_address_o : out   word_t;
    -- To and from observer_chip, if there are MONITORS.
    chip_request_o : out   chip_access_t;
    chip_data_i    : in    word_t := (others => '0');
    chip_busy_i    : in    std_ulogic := '0';
    chip_start_i   : in    std_ulogic := '0';
    chip_slave_i   : in    chip_access_t := CHIP_NO_ACCESS;
    chip_feed_o    : out   chip_feed_t;
    slave_data_o   : out   word_t; -- What chip_slave_i has read.
    retire_i       : in    retire_t;
    stop_i         : in    std_ulogic;
    target_rst_o   : out   std_ulogic;
    hold_o         : out   std_ulogic;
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
end entity observer_core;

architecture rtl of observer_core is

  constant INDEX_BITS  : positive := bits_for(POINTS, 8);
  constant BUFFER_BITS : positive := bits_for(BUFFER_RECORDS, 7);

  constant WITH_CORE_LANE : boolean := WITH_RETIRE_TAP or WITH_FETCH_LANE;

  constant WITH_SLAVE : boolean := FIRMWARE_POINTS or MONITORS > 0;

  -- Monitors may run for good. A capture over a link ends within TIME_BITS, which saves logic.
  constant FULL_TIME : boolean := PRESET_TIME or MONITORS > 0;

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

  signal bus_kind    : kind_t;
  signal bus_address : word_t;
  signal bus_detail  : detail_t;
  signal bus_value   : word_t;
  signal bus_cycle   : cycle_t;

  signal write_kind    : kind_t;
  signal write_address : word_t;
  signal write_detail  : detail_t;
  signal write_value   : word_t;

  signal core_kind    : kind_t;
  signal core_address : word_t;
  signal core_detail  : detail_t;
  signal core_value   : word_t;
  signal core_cycle   : cycle_t;

  signal let_bus_kind   : kind_t;
  signal let_bus_value  : word_t;
  signal let_write_kind : kind_t;
  signal let_core_kind  : kind_t;
  signal buffer_hold    : std_ulogic;

  signal kept_bus_kind   : kind_t;
  signal kept_bus_value  : word_t;
  signal kept_write_kind : kind_t;
  signal kept_core_kind  : kind_t;

  -- In the link clock's domain.
  signal setting       : setting_t;
  signal mode          : std_ulogic_vector(1 downto 0);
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

  signal order         : octet_t;
  signal ordering      : std_ulogic;
  signal chip_writing  : std_ulogic;
  signal listening_now : std_ulogic;

  signal stream_idle : std_ulogic;
  signal quiet       : std_ulogic := '0';

begin

  listener : entity work.observer_commands
    generic map (
      MONITORS        => MONITORS,
      WITH_SLAVE      => WITH_SLAVE,
      INDEX_BITS      => INDEX_BITS,
      RANGES          => RANGES,
      BUFFER_BITS     => BUFFER_BITS,
      MARKED_JUMPS    => MARKED_JUMPS,
      WITH_RETIRE_TAP => WITH_RETIRE_TAP,
      RETIRE_PC_ONLY  => RETIRE_PC_ONLY
    )
    port map (
      clk_i      => link_clk_i,
      rst_i      => link_rst_i,
      rx_data_i  => order,
      rx_valid_i => ordering and not chip_writing,
      rx_ready_o => listening_now,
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
    generic map (
      PRESET_TIME => FULL_TIME
    )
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

  bus_filter : entity work.observer_channel
    generic map (
      INDEX_BITS   => INDEX_BITS,
      RANGES       => RANGES,
      WITH_STROBES => WITH_STROBES
    )
    port map (
      link_clk_i   => link_clk_i,
      setting_i    => setting,
      clk_i        => clk_i,
      rst_i        => rst,
      enable_i     => '1',
      prefetches_i => '1',
      flow_i       => mode(MODE_FLOW),
      cycle_i      => now,
      valid_i      => bus_valid_i,
      kind_i       => bus_kind_i,
      address_i    => bus_address_i,
      detail_i     => bus_detail_i,
      value_i      => bus_value_i,
      stamp_i      => bus_stamp_i,
      kind_o       => bus_kind,
      address_o    => bus_address,
      detail_o     => bus_detail,
      value_o      => bus_value,
      cycle_o      => bus_cycle
    );

  writes : if WITH_WRITE_LANE generate

    write_filter : entity work.observer_channel
      generic map (
        INDEX_BITS   => INDEX_BITS,
        RANGES       => RANGES,
        WITH_STROBES => WITH_STROBES
      )
      port map (
        link_clk_i   => link_clk_i,
        setting_i    => setting,
        clk_i        => clk_i,
        rst_i        => rst,
        enable_i     => '1',
        prefetches_i => '0',
        flow_i       => mode(MODE_FLOW),
        cycle_i      => now,
        valid_i      => to_logic(write_kind_i /= KIND_NONE),
        kind_i       => write_kind_i,
        address_i    => write_address_i,
        detail_i     => write_detail_i,
        value_i      => write_value_i,
        stamp_i      => '1',
        kind_o       => write_kind,
        address_o    => write_address,
        detail_o     => write_detail,
        value_o      => write_value,
        cycle_o      => open
      );

  else generate
    write_kind    <= KIND_NONE;
    write_address <= (others => '0');
    write_detail  <= (others => '0');
    write_value   <= (others => '0');
  end generate writes;

  unmarked : if not MARKED_JUMPS generate

    fetches : entity work.fetch_tap
      port map (
        clk_i     => clk_i,
        rst_i     => rst,
        live_i    => live,
        code_i    => bus_code_o,
        valid_i   => fetch_valid_i,
        address_i => fetch_address_i,
        wide_i    => fetch_wide_i,
        kind_o    => fetch_kind_o,
        address_o => fetch_address_o
      );

  else generate
    fetch_kind_o    <= KIND_NONE;
    fetch_address_o <= (others => '0');
  end generate unmarked;

  code : if WITH_CORE_LANE generate

    channel : entity work.observer_code_channel
      generic map (
        INDEX_BITS      => INDEX_BITS,
        RANGES          => RANGES,
        WITH_RETIRE_TAP => WITH_RETIRE_TAP,
        RETIRE_PC_ONLY  => RETIRE_PC_ONLY,
        WITH_FETCHES    => WITH_FETCH_LANE
      )
      port map (
        link_clk_i      => link_clk_i,
        setting_i       => setting,
        mode_i          => mode,
        clk_i           => clk_i,
        rst_i           => rst,
        live_i          => live,
        cycle_i         => now,
        retire_i        => retire_i,
        fetch_kind_i    => fetch_kind_o,
        fetch_address_i => fetch_address_o,
        kind_o          => core_kind,
        address_o       => core_address,
        detail_o        => core_detail,
        value_o         => core_value,
        cycle_o         => core_cycle
      );

  else generate
    core_kind    <= KIND_NONE;
    core_address <= (others => '0');
    core_detail  <= (others => '0');
    core_value   <= (others => '0');
    core_cycle   <= now;
  end generate code;

  gate : entity work.observer_gate
    port map (
      clk_i        => clk_i,
      rst_i        => rst,
      tick_i       => tick,
      finished_i   => finished,
      full_i       => full,
      roomy_i      => roomy,
      bus_kind_i   => let_bus_kind,
      bus_value_i  => let_bus_value,
      write_kind_i => let_write_kind,
      core_kind_i  => let_core_kind,
      push_o       => push,
      bus_kind_o   => kept_bus_kind,
      bus_value_o  => kept_bus_value,
      write_kind_o => kept_write_kind,
      core_kind_o  => kept_core_kind
    );

  stream_rst <= not run;

  queue : entity work.observer_buffer
    generic map (
      ADDRESS_BITS    => BUFFER_BITS,
      WITH_WRITE_LANE => WITH_WRITE_LANE,
      WITH_CORE_LANE  => WITH_CORE_LANE,
      WITH_CORE_CYCLE => WITH_RETIRE_TAP
    )
    port map (
      clk_i           => clk_i,
      rst_i           => rst,
      push_i          => push,
      bus_kind_i      => kept_bus_kind,
      bus_address_i   => bus_address,
      bus_detail_i    => bus_detail,
      bus_value_i     => kept_bus_value,
      bus_cycle_i     => bus_cycle,
      write_kind_i    => kept_write_kind,
      write_address_i => write_address,
      write_detail_i  => write_detail,
      write_value_i   => write_value,
      core_kind_i     => kept_core_kind,
      core_address_i  => core_address,
      core_detail_i   => core_detail,
      core_value_i    => core_value,
      core_cycle_i    => core_cycle,
      full_o          => full,
      roomy_o         => roomy,
      link_clk_i      => link_clk_i,
      link_rst_i      => stream_rst,
      valid_o         => head_valid,
      ready_i         => head_ready,
      kind_o          => head_kind,
      address_o       => head_address,
      detail_o        => head_detail,
      value_o         => head_value,
      cycle_o         => head_cycle,
      hold_o          => buffer_hold,
      empty_o         => buffer_empty
    );

  outlet : entity work.observer_stream
    generic map (
      WITH_MONITORS => MONITORS > 0,
      FULL_TIME     => FULL_TIME
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting,
      run_i      => run,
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
      writing_o  => chip_writing,
      idle_o     => stream_idle,
      clk_i      => clk_i,
      now_i      => now,
      start_i    => chip_start_i,
      request_o  => chip_request_o,
      data_i     => chip_data_i,
      busy_i     => chip_busy_i
    );

  fed_points : if WITH_SLAVE generate

    signal mute      : std_ulogic;
    signal opening   : std_ulogic;
    signal feed_hold : std_ulogic;
    signal feeding   : std_ulogic;
    signal fed       : octet_t;
    signal bare_data : word_t;

  begin

    registers : entity work.chip_bare_slave
      port map (
        clk_i   => clk_i,
        slave_i => chip_slave_i,
        feed_i  => chip_feed_o,
        data_o  => bare_data
      );

    feeder : entity work.chip_feeder
      port map (
        clk_i      => clk_i,
        rst_i      => rst,
        live_i     => live,
        slave_i    => chip_slave_i,
        state_o    => chip_feed_o,
        mute_o     => mute,
        opening_o  => opening,
        hold_o     => feed_hold,
        link_clk_i => link_clk_i,
        setting_i  => setting,
        run_i      => run,
        data_o     => fed,
        valid_o    => feeding,
        ready_i    => listening_now and not (chip_writing or rx_valid_i)
      );

    -- One lost record stands for all that ran before firmware set the points.
    let_bus_kind   <= KIND_LOST when opening = '1' else bus_kind and not mute;
    let_bus_value  <= x"00000001" when opening = '1' else bus_value;
    let_write_kind <= write_kind and not mute;
    let_core_kind  <= core_kind and not mute;
    order          <= rx_data_i when rx_valid_i = '1' else fed;
    ordering       <= rx_valid_i or feeding;
    hold_o         <= buffer_hold or feed_hold;
    slave_data_o   <= chip_data_i when MONITORS > 0 else bare_data;

  else generate
    chip_feed_o    <= (others => '0');
    slave_data_o   <= (others => '0');
    let_bus_kind   <= bus_kind;
    let_bus_value  <= bus_value;
    let_write_kind <= write_kind;
    let_core_kind  <= core_kind;
    order          <= rx_data_i;
    ordering       <= rx_valid_i;
    hold_o         <= buffer_hold;
  end generate fed_points;

  -- A register, so that a simulator need not work this out again in every SoC cycle.
  settle : process (link_clk_i) is
  begin
    if rising_edge(link_clk_i) then
      quiet <= commands_idle and buffer_empty and stream_idle and not (head_valid or rx_valid_i);
    end if;
  end process settle;

  live_o       <= live;
  bus_code_o   <= not mode(MODE_RETIRE);
  target_rst_o <= rst;
  tx_data_o    <= answer when answering = '1' else
                  stream;
  tx_valid_o   <= answering or stream_valid;
  rx_ready_o   <= listening_now and not chip_writing;
  link_idle_o  <= quiet and buffer_empty;

end architecture rtl;
