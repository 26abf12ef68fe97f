-- SPDX-License-Identifier: Apache-2.0
-- One monitor: it takes a trigger A and a claim B from the event lines, and either times A to B or
-- insists that B holds at A.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;

entity chip_monitor is
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic;
    store_i   : in    std_ulogic;
    look_i    : in    std_ulogic;
    index_i   : in    std_ulogic_vector(7 downto 0); -- Of a register, or a bucket.
    data_i    : in    word_t;
    data_o    : out   word_t;                        -- The register at index_i, at once.
    bucket_o  : out   word_t;
    passing_i : in    std_ulogic;                    -- This cycle passes, or the tally catches up.
    live_i    : in    std_ulogic;                    -- Its events count.
    cycle_i   : in    cycle_t;
    step_i    : in    std_ulogic;                    -- Time on the cycle's clock: 1 or 0.
    credit_i  : in    unsigned(15 downto 0);         -- Time on the retirements' clock,
    behind_i  : in    unsigned(15 downto 0);         -- and how far that is behind.
    depth_i   : in    chip_depth_t;
    enters_i  : in    word_t;
    exits_i   : in    word_t;
    touches_i : in    word_t;
    holds_i   : in    word_t;
    torn_i    : in    word_t;
    delayed_i : in    std_ulogic;                    -- Code events belong to the last retirement.
    astray_i  : in    std_ulogic;
    fails_o   : out   std_ulogic;                    -- For one cycle.
    failed_o  : out   std_ulogic;
    doubted_o : out   std_ulogic
  );
end entity chip_monitor;

architecture rtl of chip_monitor is

  subtype source_t is std_ulogic_vector(7 downto 0);

  signal mode : word_t := (others => '0');
  signal low  : unsigned(31 downto 0) := (others => '0');
  signal high : unsigned(31 downto 0) := (others => '0');

  signal source_a : source_t;
  signal source_b : source_t;
  signal tick     : std_ulogic;
  signal a        : std_ulogic;
  signal b        : std_ulogic;
  signal claim    : std_ulogic;
  signal was_a    : std_ulogic := '0';
  signal was_b    : std_ulogic := '0';
  signal start    : std_ulogic;
  signal timed    : std_ulogic;
  signal credit   : unsigned(15 downto 0);
  signal behind   : unsigned(15 downto 0);

  signal late    : std_ulogic;
  signal early   : std_ulogic;
  signal excess  : unsigned(15 downto 0);
  signal waiting : std_ulogic;
  signal crowded : std_ulogic;
  signal sampled : std_ulogic;
  signal sample  : unsigned(31 downto 0);

  signal state    : std_ulogic_vector(CHIP_STATE_WAITING - 1 downto 0) := (others => '0');
  signal triggers : unsigned(31 downto 0) := (others => '0');
  signal moment   : cycle_t := (others => '0');
  signal lag      : word_t := (others => '0');
  signal results  : words_t(0 to CHIP_MONITOR_STRIDE - 1);
  signal total    : cycle_t;

  function is_from (source : source_t; kind : natural) return std_ulogic is
  begin
    return to_logic(unsigned(source(7 downto CHIP_LINE_BITS)) = kind);
  end function is_from;

  function pick (source : source_t; lines : word_t) return std_ulogic is
  begin
    return lines(to_integer(unsigned(source(CHIP_LINE_BITS - 1 downto 0))));
  end function pick;

  function level_of (source : source_t; enters, exits, touches, holds : word_t) return std_ulogic is
  begin
    return (is_from(source, CHIP_SOURCE_ENTER) and pick(source, enters)) or
           (is_from(source, CHIP_SOURCE_EXIT) and pick(source, exits)) or
           (is_from(source, CHIP_SOURCE_ACCESS) and pick(source, touches)) or
           (is_from(source, CHIP_SOURCE_HOLDS) and pick(source, holds)) or
           is_from(source, CHIP_SOURCE_TRUE);
  end function level_of;

  function on_code (source : source_t) return std_ulogic is
  begin
    return is_from(source, CHIP_SOURCE_ENTER) or is_from(source, CHIP_SOURCE_EXIT);
  end function on_code;

  function on_data (source : source_t) return std_ulogic is
  begin
    return is_from(source, CHIP_SOURCE_ACCESS) or is_from(source, CHIP_SOURCE_HOLDS);
  end function on_data;

  function is_level (source : source_t) return std_ulogic is
  begin
    return is_from(source, CHIP_SOURCE_HOLDS) or is_from(source, CHIP_SOURCE_TRUE);
  end function is_level;

begin

  source_a <= mode(7 downto 0);
  source_b <= mode(15 downto 8);
  tick     <= passing_i and to_logic(source_a /= x"00");
  timed    <= mode(CHIP_MODE_TIMED);

  a <= live_i and level_of(source_a, enters_i, exits_i, touches_i, holds_i);
  b <= live_i and level_of(source_b, enters_i, exits_i, touches_i, holds_i);

  -- A condition triggers as it becomes true, and again if a condition that it asked for lapses.
  start <= a and not (is_level(source_a) and was_a and
                      not (timed and is_level(source_b) and was_b and not b));
  claim <= b when mode(CHIP_MODE_ONCE) = '0' else
           was_b or (b and not mode(CHIP_MODE_START_FIRST));

  credit <= credit_i when mode(CHIP_MODE_RETIRED) = '1' else (0 => step_i, others => '0');
  behind <= behind_i when mode(CHIP_MODE_RETIRED) = '1' else (others => '0');

  watch : entity work.chip_stopwatch
    port map (
      clk_i => clk_i,
      clear_i => clear_i,
      tick_i => tick and timed,
      mode_i => mode,
      low_i => low,
      high_i => high,
      credit_i => credit,
      depth_i => depth_i,
      start_i => start,
      stop_i => b,
      late_o => late,
      excess_o => excess,
      early_o => early,
      waiting_o => waiting,
      crowded_o => crowded,
      valid_o => sampled,
      length_o => sample
    );

  lengths : entity work.chip_tally
    port map (
      clk_i => clk_i,
      clear_i => clear_i,
      look_i => look_i,
      bucket_i => index_i,
      valid_i => sampled,
      length_i => sample,
      count_o => results(CHIP_MONITOR_COUNT),
      least_o => results(CHIP_MONITOR_LEAST),
      most_o => results(CHIP_MONITOR_MOST),
      sum_o => total,
      bucket_o => bucket_o
    );

  judge : process (clk_i) is
    variable doubts : std_ulogic_vector(state'high downto CHIP_STATE_ASTRAY);
    variable broken : std_ulogic;
  begin
    if rising_edge(clk_i) then
      fails_o <= '0';
      if tick = '1' then
        was_a <= a;
        was_b <= b or (was_b and mode(CHIP_MODE_ONCE));
        -- `always` is put to the test at the start and at each write.
        if (start or (live_i and is_from(source_a, CHIP_SOURCE_TRUE) and
 pick(source_b, touches_i))) = '1'
           and triggers /= x"FFFFFFFF" then
          triggers <= triggers + 1;
        end if;

        doubts(CHIP_STATE_ASTRAY)  := astray_i and (on_code(source_a) or on_code(source_b));
        doubts(CHIP_STATE_TORN)    := (on_data(source_a) and pick(source_a, torn_i)) or
                                      (on_data(source_b) and pick(source_b, torn_i));
        doubts(CHIP_STATE_CROWDED) := crowded;
        doubts(CHIP_STATE_UNTIMED) := (start and b and mode(CHIP_MODE_UNORDERED)) or
                                      (mode(CHIP_MODE_RETIRED) and waiting and (and behind_i)) or
                                      (delayed_i and not mode(CHIP_MODE_RETIRED) and
                                       ((a and on_code(source_a)) or (b and on_code(source_b))));
        doubts := doubts or state(doubts'range);
        state(doubts'range) <= doubts;

        broken := (late or early) when timed = '1' else
                  a and not claim and (start or was_b);
        if broken = '1' and (or doubts) = '0' then
          fails_o <= '1';
          if state(CHIP_STATE_FAILED) = '0' then
            state(CHIP_STATE_FAILED) <= '1';
            state(CHIP_STATE_LATE)   <= late;
            moment <= cycle_i;
            lag    <= word_t(resize(excess, 32) + behind);
          end if;
        end if;
      end if;

      if store_i = '1' and unsigned(index_i(3 downto 0)) = CHIP_MONITOR_MODE then
        mode <= data_i;
      elsif store_i = '1' and unsigned(index_i(3 downto 0)) = CHIP_MONITOR_LOW then
        low <= unsigned(data_i);
      elsif store_i = '1' and unsigned(index_i(3 downto 0)) = CHIP_MONITOR_HIGH then
        high <= unsigned(data_i);
      end if;
      if clear_i = '1' then
        mode     <= (others => '0');
        state    <= (others => '0');
        triggers <= (others => '0');
        was_a    <= '0';
        was_b    <= '0';
      end if;
    end if;
  end process judge;

  results(CHIP_MONITOR_MODE)      <= mode;
  results(CHIP_MONITOR_LOW)       <= word_t(low);
  results(CHIP_MONITOR_HIGH)      <= word_t(high);
  results(CHIP_MONITOR_STATE)     <= word_t(resize(unsigned(waiting & state), 32));
  results(CHIP_MONITOR_TRIGGERS)  <= word_t(triggers);
  results(CHIP_MONITOR_CYCLE)     <= moment(31 downto 0);
  results(CHIP_MONITOR_CYCLE + 1) <= moment(63 downto 32);
  results(CHIP_MONITOR_LAG)       <= lag;
  results(CHIP_MONITOR_SUM)       <= total(31 downto 0);
  results(CHIP_MONITOR_SUM + 1)   <= total(63 downto 32);
  results(CHIP_MONITOR_SUM + 2 to results'high) <= (others => (others => '0'));

  read : process (all) is
    variable value : word_t;
  begin
    value := (others => '0');
    for n in results'range loop
      if unsigned(index_i(3 downto 0)) = n then
        value := results(n);
      end if;
    end loop;
    data_o <= value;
  end process read;

  failed_o  <= state(CHIP_STATE_FAILED);
  doubted_o <= or state(state'high downto CHIP_STATE_ASTRAY);

end architecture rtl;
