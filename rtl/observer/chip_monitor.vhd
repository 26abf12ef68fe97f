-- SPDX-License-Identifier: Apache-2.0
-- One monitor: it takes a trigger A and a claim B, and either times A to B or insists that B holds
-- at A. It keeps only what must be judged in the very cycle. chip_results keeps the rest.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_monitor is
  generic (
    PROBES : positive
  );
  port (
    clk_i    : in    std_ulogic;
    clear_i  : in    std_ulogic;
    store_i  : in    std_ulogic_vector(CHIP_MONITOR_HIGH downto 0); -- By register.
    data_i   : in    word_t;
    hits_o   : out   std_ulogic_vector(EVENT_B downto 0); -- The kinds of its two code lines.
    exits_o  : out   std_ulogic_vector(EVENT_B downto 0);
    nested_o : out   std_ulogic;
    -- The present.
    now_i     : in    chip_moment_t;
    cycle_i   : in    unsigned(CHIP_STAMP_BITS - 1 downto 0);
    code_i    : in    std_ulogic_vector(EVENT_B downto 0);
    delayed_i : in    std_ulogic; -- Code events belong to the last retirement.
    astray_i  : in    std_ulogic;
    levels_i  : in    std_ulogic_vector(PROBES - 1 downto 0);
    touches_i : in    std_ulogic_vector(PROBES - 1 downto 0);
    torn_i    : in    std_ulogic_vector(PROBES - 1 downto 0);
    events_o  : out   std_ulogic_vector(EVENT_TOUCH downto 0);
    -- The past, from chip_delay.
    past_i   : in    chip_moment_t;
    events_i : in    std_ulogic_vector(EVENT_TOUCH downto 0);
    trap_i   : in    std_ulogic_vector(EVENT_B downto 0);
    unsure_i : in    std_ulogic;
    tardy_i  : in    std_ulogic;
    -- The tally.
    order_o   : out   std_ulogic_vector(ORDER_FIRST downto 0);
    swamped_i : in    std_ulogic;
    trigger_o : out   std_ulogic;
    fails_o   : out   std_ulogic; -- For one cycle.
    doubted_o : out   std_ulogic;
    state_o   : out   chip_state_t
  );
end entity chip_monitor;

architecture rtl of chip_monitor is

  subtype sides_t is std_ulogic_vector(EVENT_B downto 0);

  subtype doubts_t is std_ulogic_vector(CHIP_STATE_WAITING - 1 downto CHIP_STATE_ASTRAY);

  signal mode : word_t := (others => '0');
  signal low  : word_t := (others => '0');
  signal high : word_t := (others => '0');

  signal on_code  : sides_t;
  signal is_level : sides_t;
  signal is_true  : sides_t;
  signal torn     : sides_t;
  signal present  : std_ulogic_vector(events_o'range);

  signal timed   : std_ulogic;
  signal patient : std_ulogic;
  signal moment  : chip_moment_t;
  signal events  : std_ulogic_vector(events_o'range);
  signal trap    : sides_t;
  signal owner   : chip_owner_t;
  signal a       : std_ulogic;
  signal b       : std_ulogic;
  signal was_a   : std_ulogic := '0';
  signal was_b   : std_ulogic := '0';
  signal start   : std_ulogic;
  signal first   : std_ulogic;
  signal claim   : std_ulogic;

  signal late      : std_ulogic;
  signal early     : std_ulogic;
  signal is_open   : std_ulogic;
  signal waiting   : std_ulogic;
  signal crowded   : std_ulogic;
  signal overtaken : std_ulogic;
  signal misled    : std_ulogic; -- A trap showed too late.

  signal order    : std_ulogic_vector(order_o'range) := (others => '0');
  signal doubts   : doubts_t := (others => '0');
  signal failed   : std_ulogic := '0';
  signal withheld : std_ulogic := '0'; -- A failure, unless the next retirement shows a trap.
  signal was_late : std_ulogic := '0';
  signal stamp    : unsigned(cycle_i'range) := (others => '0');

begin

  each_side : for n in sides_t'range generate
    signal line    : std_ulogic_vector(CHIP_LINE_BITS - 1 downto 0);
    signal kind    : unsigned(7 downto CHIP_LINE_BITS);
    signal on_data : std_ulogic;
  begin
    line        <= mode(8 * n + CHIP_LINE_BITS - 1 downto 8 * n);
    kind        <= unsigned(mode(8 * n + 7 downto 8 * n + CHIP_LINE_BITS));
    hits_o(n)   <= to_logic(kind = CHIP_SOURCE_HIT);
    exits_o(n)  <= to_logic(kind = CHIP_SOURCE_EXIT);
    on_code(n)  <= to_logic(kind = CHIP_SOURCE_ENTER or kind = CHIP_SOURCE_EXIT or
                            kind = CHIP_SOURCE_HIT);
    on_data     <= to_logic(kind = CHIP_SOURCE_ACCESS or kind = CHIP_SOURCE_HOLDS);
    is_true(n)  <= to_logic(kind = CHIP_SOURCE_TRUE);
    is_level(n) <= to_logic(kind = CHIP_SOURCE_HOLDS) or is_true(n);
    torn(n)     <= on_data and pick(torn_i, line);
    present(n)  <= (code_i(n) and (mode(CHIP_MODE_PROMPT) or not delayed_i)) or
                   (on_data and pick(levels_i, line)) or is_true(n);
  end generate each_side;

  present(EVENT_TOUCH) <= pick(touches_i, mode(8 + CHIP_LINE_BITS - 1 downto 8));

  timed   <= mode(CHIP_MODE_TIMED);
  patient <= mode(CHIP_MODE_PATIENT);
  moment  <= past_i when patient = '1' else now_i;
  events  <= (events_i and past_i.live) when patient = '1' else (present and now_i.live);
  trap    <= trap_i and patient;
  owner   <= past_i.later when trap(EVENT_A) = '1' else moment.owner;
  a       <= events(EVENT_A) or trap(EVENT_A);
  b       <= events(EVENT_B) or trap(EVENT_B);

  -- A condition triggers as it becomes true, and again if a condition that it asked for lapses.
  start  <= a and not (is_level(EVENT_A) and was_a and
                       not (timed and is_level(EVENT_B) and was_b and not b));
  first  <= mode(CHIP_MODE_START_FIRST) or (events(EVENT_A) and trap(EVENT_B));
  claim  <= b when mode(CHIP_MODE_ONCE) = '0' else was_b or (b and not first);
  misled <= patient and tardy_i and (is_open or (or code_i) or withheld);

  watch : entity work.chip_stopwatch
    port map (
      clk_i     => clk_i,
      clear_i   => clear_i,
      mode_i    => mode,
      low_i     => low,
      high_i    => high,
      passes_i  => moment.passes,
      earlier_i => moment.earlier,
      owner_i   => owner,
      start_i   => start and timed,
      stop_i    => b,
      first_i   => first,
      late_o    => late,
      early_o   => early,
      open_o    => is_open,
      waiting_o => waiting,
      crowded_o => crowded,
      shared_o  => overtaken
    );

  judge : process (clk_i) is
    variable more   : doubts_t;
    variable broken : std_ulogic;
    variable unsure : std_ulogic;
  begin
    if rising_edge(clk_i) then
      was_a <= a;
      was_b <= b or (was_b and mode(CHIP_MODE_ONCE));
      -- `always` is put to the test at the start and at each write.
      trigger_o <= start or (is_true(EVENT_A) and events(EVENT_TOUCH));

      order(ORDER_START) <= mode(CHIP_MODE_TALLY) and start;
      order(ORDER_STOP)  <= mode(CHIP_MODE_TALLY) and b and (is_open or (start and first));
      order(ORDER_FIRST) <= first;

      more(CHIP_STATE_ASTRAY)  := now_i.live and astray_i and (or on_code);
      more(CHIP_STATE_TORN)    := now_i.live and (or torn);
      more(CHIP_STATE_CROWDED) := crowded;
      more(CHIP_STATE_SHARED)  := overtaken;
      more(CHIP_STATE_SWAMPED) := swamped_i and (order(ORDER_START) or order(ORDER_STOP));
      more(CHIP_STATE_UNTIMED) := misled or (or (events(sides_t'range) and trap)) or
                                  (mode(CHIP_MODE_UNORDERED) and
                                   ((and trap) or (and events(sides_t'range)))) or
                                  (delayed_i and (or code_i) and
                                   not (patient or mode(CHIP_MODE_PROMPT)));
      doubts                   <= doubts or more;

      broken   := (late or early) when timed = '1' else a and not claim and (start or was_b);
      broken   := (broken and not (or (doubts or more))) or (withheld and not misled);
      unsure   := patient and unsure_i;
      withheld <= broken and unsure;
      fails_o  <= broken and not unsure;
      failed   <= failed or (broken and not unsure);
      if (failed or withheld) = '0' then
        was_late <= late;
        stamp    <= cycle_i;
      end if;

      if store_i(CHIP_MONITOR_MODE) = '1' then
        mode <= data_i;
      end if;
      if store_i(CHIP_MONITOR_LOW) = '1' then
        low <= data_i;
      end if;
      if store_i(CHIP_MONITOR_HIGH) = '1' then
        high <= data_i;
      end if;
      if clear_i = '1' then
        mode     <= (others => '0');
        doubts   <= (others => '0');
        failed   <= '0';
        withheld <= '0';
      end if;
    end if;
  end process judge;

  nested_o  <= mode(CHIP_MODE_NESTED);
  events_o  <= present;
  order_o   <= order;
  doubted_o <= or doubts;
  state_o   <= std_ulogic_vector(stamp) & waiting & doubts & was_late & (failed or withheld);

end architecture rtl;
