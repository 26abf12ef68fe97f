-- SPDX-License-Identifier: Apache-2.0
-- What the observer does by itself: statistics, rules and triggers, for a little-endian AHB-Lite
-- bus and a retirement port. Firmware or the link sets its registers. See docs/on-chip.md.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;

entity observer_chip is
  generic (
    MONITORS      : positive range 1 to 32;
    ACCESS_AT_END : boolean := false -- An access bears the cycle in which it ends.
  );
  port (
    clk_i      : in    std_ulogic;
    rst_i      : in    std_ulogic; -- The SoC's. It clears all as it rises; the link may then write.
    observed_i : in    std_ulogic; -- A capture has this cycle. It numbers the cycles, rst_i or not.
    over_i     : in    std_ulogic; -- The capture has ended. So do monitors that the link set.
    m2s_i      : in    ahb_m2s_t;
    s2m_i      : in    ahb_s2m_t;
    master_i   : in    std_ulogic_vector(3 downto 0);
    retire_i   : in    retire_t;
    slave_i    : in    chip_access_t;
    link_i     : in    chip_access_t; -- Under reset or once over.
    feed_i     : in    chip_feed_t;
    data_o     : out   word_t;
    busy_o     : out   std_ulogic;
    start_o    : out   std_ulogic;    -- High from four cycles after the start trigger.
    stop_o     : out   std_ulogic;
    alarm_o    : out   std_ulogic;
    irq_o      : out   std_ulogic
  );
end entity observer_chip;

architecture rtl of observer_chip is

  constant BITS : positive := bits_for(MONITORS, 1);

  -- After the last live cycle: the delay, the ledger's round, and the registers on their way.
  constant SETTLING_CYCLES : positive := CHIP_PATIENCE + 2 ** BITS + 8;

  subtype set_t is std_ulogic_vector(MONITORS - 1 downto 0);

  subtype lines_t is std_ulogic_vector(2 * MONITORS - 1 downto 0); -- Each monitor's B, then A.

  subtype events_t is std_ulogic_vector(3 * MONITORS - 1 downto 0);

  signal request  : chip_access_t;
  signal control  : std_ulogic_vector(CHIP_CONTROL_CLEAR - 1 downto 0) := (others => '0');
  signal was_rst  : std_ulogic := '1';
  signal clearing : unsigned(8 downto 0) := (others => '0'); -- A flag above the slot.
  signal clear    : std_ulogic;
  signal index    : octet_t;
  signal hosted   : std_ulogic := '0';
  signal live     : std_ulogic;

  signal code_kind    : kind_t;
  signal code_address : word_t;
  signal data_kind    : kind_t;
  signal data_address : word_t;
  signal lanes        : std_ulogic_vector(3 downto 0);
  signal value        : word_t;

  signal code_step : kind_t;
  signal flags     : std_ulogic_vector(CHIP_CODE_TAG - 1 downto 0);
  signal found     : lines_t;
  signal hits      : lines_t;
  signal exits     : lines_t;
  signal code      : lines_t;
  signal chosen    : chip_task_t;
  signal choosing  : std_ulogic;
  signal joined    : std_ulogic;
  signal taskless  : std_ulogic;
  signal trapped   : std_ulogic;
  signal delayed   : std_ulogic;
  signal astray    : std_ulogic;

  signal last_value : word_t := (others => '0');
  signal key        : word_t;
  signal floats     : set_t;
  signal touches    : set_t;
  signal levels     : set_t;
  signal torn       : set_t;

  -- The monitors are three cycles behind.
  signal lived    : std_ulogic_vector(3 downto 1) := (others => '0');
  signal retiring : std_ulogic_vector(3 downto 1) := (others => '0');
  signal began    : std_ulogic_vector(3 downto 1) := (others => '0');
  signal cycle    : unsigned(63 downto 0) := (others => '0');
  signal passes   : std_ulogic := '0';
  signal earlier  : chip_owner_t := (others => '0');
  signal owner    : chip_owner_t;
  signal now      : chip_moment_t;
  signal events   : events_t;
  signal settling : unsigned(8 downto 0) := (others => '0');
  signal active   : std_ulogic;

  signal past        : chip_moment_t;
  signal past_events : events_t;
  signal past_traps  : lines_t;
  signal unsure      : std_ulogic;
  signal tardy       : std_ulogic;

  signal starts   : set_t;
  signal stops    : set_t;
  signal firsts   : set_t;
  signal nested   : set_t;
  signal triggers : set_t;
  signal states   : chip_states_t(set_t'range);
  signal swamped  : std_ulogic;
  signal tallying : std_ulogic;

  signal fails    : set_t;
  signal failed   : set_t;
  signal doubted  : set_t;
  signal pending  : set_t := (others => '0');
  signal enabled  : set_t := (others => '0');
  signal alarming : set_t := (others => '0');
  signal starting : set_t := (others => '0');
  signal stopping : set_t := (others => '0');
  signal started  : std_ulogic := '0';
  signal stopped  : std_ulogic := '0';
  signal stop     : std_ulogic := '0';
  signal alarm    : std_ulogic := '0';
  signal answer   : word_t := (others => '0');
  signal result   : word_t;

begin

  request <= link_i when link_i.valid = '1' else
             slave_i when live = '1' else CHIP_NO_ACCESS;
  clear   <= clearing(8);
  index   <= std_ulogic_vector(clearing(7 downto 0)) when clear = '1' else
             request.index(7 downto 0);
  live    <= not (rst_i or (over_i and hosted));

  taps : entity work.chip_steps
    generic map (
      ACCESS_AT_END => ACCESS_AT_END
    )
    port map (
      clk_i          => clk_i,
      rst_i          => rst_i,
      live_i         => live,
      retired_i      => control(CHIP_CONTROL_RETIRE),
      priming_i      => control(CHIP_CONTROL_PRIME),
      m2s_i          => m2s_i,
      s2m_i          => s2m_i,
      master_i       => master_i,
      retire_i       => retire_i,
      code_kind_o    => code_kind,
      code_address_o => code_address,
      data_kind_o    => data_kind,
      data_address_o => data_address,
      lanes_o        => lanes,
      value_o        => value
    );

  code_step <= code_kind and (control(CHIP_CONTROL_RUN) and not rst_i);

  code_probes : entity work.chip_code_table
    generic map (
      MONITORS => MONITORS
    )
    port map (
      clk_i     => clk_i,
      clear_i   => clear,
      slot_i    => index,
      request_i => request,
      look_i    => code_step(3),
      place_i   => code_address(31 downto 1),
      flags_o   => flags,
      lines_o   => found
    );

  tasks : entity work.chip_tasks
    port map (
      clk_i     => clk_i,
      clear_i   => clear,
      request_i => request,
      priming_i => control(CHIP_CONTROL_PRIME),
      kind_i    => data_kind,
      address_i => data_address,
      lanes_i   => lanes,
      value_i   => value,
      chosen_o  => chosen,
      busy_o    => choosing,
      joined_o  => joined,
      lost_o    => taskless
    );

  tracker : entity work.chip_calls
    generic map (
      LINES => lines_t'length
    )
    port map (
      clk_i      => clk_i,
      clear_i    => clear,
      slot_i     => index,
      kind_i     => code_step,
      place_i    => code_address(31 downto 1),
      flags_i    => flags,
      lines_i    => found,
      hits_i     => hits,
      exits_i    => exits,
      chosen_i   => chosen,
      choosing_i => choosing,
      joined_i   => joined,
      events_o   => code,
      trapped_o  => trapped,
      owner_o    => owner,
      astray_o   => astray
    );

  delayed <= trapped and control(CHIP_CONTROL_RETIRE);
  now     <= (lived(3) and control(CHIP_CONTROL_RUN), passes, earlier, owner, owner);
  active  <= to_logic(settling /= 0);

  -- A negative float's magnitude sorts the other way round.
  key <= last_value xor ('0' & (30 downto 0 => last_value(31) and (or floats)));

  delay : entity work.chip_delay
    generic map (
      EVENTS => events_t'length,
      LINES  => lines_t'length
    )
    port map (
      clk_i     => clk_i,
      clear_i   => clear,
      moment_i  => now,
      retired_i => retiring(3),
      events_i  => events,
      trapped_i => delayed,
      lines_i   => code,
      moment_o  => past,
      events_o  => past_events,
      lines_o   => past_traps,
      unsure_o  => unsure,
      tardy_o   => tardy
    );

  each_monitor : for n in set_t'range generate
    signal probe_store : std_ulogic_vector(CHIP_DATA_FLAGS downto 0);
    signal store       : std_ulogic_vector(CHIP_MONITOR_HIGH downto 0);
    signal own_hits    : std_ulogic_vector(EVENT_B downto 0);
    signal own_exits   : std_ulogic_vector(EVENT_B downto 0);
    signal order       : std_ulogic_vector(ORDER_FIRST downto 0);
  begin
    each_probe_register : for k in probe_store'range generate
      probe_store(k) <= to_logic(stores(request, CHIP_DATA + 4 * n + k));
    end generate each_probe_register;

    each_register : for k in store'range generate
      store(k) <= to_logic(stores(request, CHIP_MONITOR + CHIP_MONITOR_STRIDE * n + k));
    end generate each_register;

    probe : entity work.chip_data_probe
      port map (
        clk_i     => clk_i,
        clear_i   => clear,
        store_i   => probe_store,
        data_i    => request.data,
        priming_i => control(CHIP_CONTROL_PRIME),
        kind_i    => data_kind,
        address_i => data_address,
        lanes_i   => lanes,
        float_o   => floats(n),
        key_i     => key,
        event_o   => touches(n),
        level_o   => levels(n),
        torn_o    => torn(n)
      );

    monitor : entity work.chip_monitor
      generic map (
        PROBES => MONITORS
      )
      port map (
        clk_i     => clk_i,
        clear_i   => clear,
        store_i   => store,
        data_i    => request.data,
        hits_o    => own_hits,
        exits_o   => own_exits,
        nested_o  => nested(n),
        now_i     => now,
        cycle_i   => cycle(CHIP_STAMP_BITS - 1 downto 0),
        code_i    => code(MONITORS + n) & code(n),
        delayed_i => delayed,
        astray_i  => astray or taskless,
        levels_i  => levels,
        touches_i => touches,
        torn_i    => torn,
        events_o  => events(3 * n + 2 downto 3 * n),
        past_i    => past,
        events_i  => past_events(3 * n + 2 downto 3 * n),
        trap_i    => past_traps(MONITORS + n) & past_traps(n),
        unsure_i  => unsure,
        tardy_i   => tardy,
        order_o   => order,
        swamped_i => swamped,
        trigger_o => triggers(n),
        fails_o   => fails(n),
        doubted_o => doubted(n),
        state_o   => states(n)
      );

    hits(n)             <= own_hits(EVENT_A);
    hits(MONITORS + n)  <= own_hits(EVENT_B);
    exits(n)            <= own_exits(EVENT_A);
    exits(MONITORS + n) <= own_exits(EVENT_B);
    starts(n)           <= order(ORDER_START);
    stops(n)            <= order(ORDER_STOP);
    firsts(n)           <= order(ORDER_FIRST);
    failed(n)           <= states(n)(CHIP_STATE_FAILED);
  end generate each_monitor;

  results : entity work.chip_results
    generic map (
      MONITORS => MONITORS
    )
    port map (
      clk_i      => clk_i,
      clear_i    => clear,
      slot_i     => index,
      active_i   => active,
      cycle_i    => cycle_t(cycle),
      starts_i   => starts,
      stops_i    => stops,
      firsts_i   => firsts,
      nested_i   => nested,
      triggers_i => triggers,
      states_i   => states,
      swamped_o  => swamped,
      busy_o     => tallying,
      request_i  => request,
      data_o     => result
    );

  keep_time : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      lived      <= lived(2 downto 1) & live;
      retiring   <= retiring(2 downto 1) & ((retire_i.valid or retire_i.busy) and live);
      began      <= began(2 downto 1) & (began(1) or live or observed_i);
      passes     <= now.live;
      earlier    <= owner;
      last_value <= value;
      if began(3) = '1' then
        cycle <= cycle + 1;
      end if;
      if now.live = '1' then
        settling <= to_unsigned(SETTLING_CYCLES, settling'length);
      elsif active = '1' then
        settling <= settling - 1;
      end if;
      if clear = '1' then
        settling <= (others => '0');
      end if;
      if rst_i = '1' then
        lived <= (others => '0');
      end if;
      if rst_i = '1' and observed_i = '0' then
        began <= (others => '0');
        cycle <= (others => '0');
      end if;
    end if;
  end process keep_time;

  obey : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      was_rst <= rst_i;
      hosted  <= link_i.valid or (hosted and not (rst_i and not was_rst));
      pending <= pending or fails;
      alarm   <= alarm or (or (fails and alarming));
      started <= started or (or (fails and starting));
      stopped <= stopped or ((started or not (or starting)) and (or (fails and stopping)));
      stop    <= stop or (stopped and s2m_i.hready); -- The trigger's own transfer must end.
      if clear = '1' then
        clearing <= clearing + 1;
      end if;
      if stores(request, CHIP_CONTROL) then
        control <= request.data(control'range);
      elsif stores(request, CHIP_PENDING) then
        pending <= (pending and not request.data(set_t'range)) or fails;
      elsif stores(request, CHIP_INTERRUPTING) then
        enabled <= request.data(set_t'range);
      elsif stores(request, CHIP_ALARMING) then
        alarming <= request.data(set_t'range);
      elsif stores(request, CHIP_STARTING) then
        starting <= request.data(set_t'range);
      elsif stores(request, CHIP_STOPPING) then
        stopping <= request.data(set_t'range);
      end if;
      if (rst_i = '1' and was_rst = '0') or
         (stores(request, CHIP_CONTROL) and request.data(CHIP_CONTROL_CLEAR) = '1') then
        clearing <= (8 => '1', others => '0');
        control  <= (others => '0');
      end if;
      if clear = '1' then
        pending  <= (others => '0');
        enabled  <= (others => '0');
        alarming <= (others => '0');
        starting <= (others => '0');
        stopping <= (others => '0');
        alarm    <= '0';
        started  <= '0';
        stopped  <= '0';
        stop     <= '0';
      end if;
    end if;
  end process obey;

  tell : process (clk_i) is
    variable word : word_t;
  begin
    if rising_edge(clk_i) then
      if request.valid = '1' then
        word := (others => '0');
        if request.index = chip_index(CHIP_IDENTITY) then
          word := word_t(to_unsigned(CHIP_MAGIC + MONITORS, 32));
        elsif request.index = chip_index(CHIP_CONTROL) then
          word := widened((active or tallying) & clear & control);
        elsif request.index = chip_index(CHIP_PENDING) then
          word := widened(pending);
        elsif request.index = chip_index(CHIP_FAILED) then
          word := widened(failed);
        elsif request.index = chip_index(CHIP_DOUBTED) then
          word := widened(doubted);
        elsif request.index = chip_index(CHIP_FEED) then
          word := widened(feed_i);
        end if;
        answer <= word;
      end if;
    end if;
  end process tell;

  data_o  <= answer or result;
  busy_o  <= clear or active or tallying;
  start_o <= started or (or (fails and starting));
  stop_o  <= stop;
  alarm_o <= alarm;
  irq_o   <= or (pending and enabled);

end architecture rtl;
