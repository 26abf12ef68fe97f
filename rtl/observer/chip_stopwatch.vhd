-- SPDX-License-Identifier: Apache-2.0
-- Times up to CHIP_OPEN things at once against a window. In a cycle, time passes first,
-- then what is overdue fails, and then come the stop and the start.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;

entity chip_stopwatch is
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic;
    tick_i    : in    std_ulogic;
    mode_i    : in    word_t;
    low_i     : in    unsigned(31 downto 0);
    high_i    : in    unsigned(31 downto 0);
    credit_i  : in    unsigned(15 downto 0); -- The cycles that pass.
    depth_i   : in    chip_depth_t;
    start_i   : in    std_ulogic;
    stop_i    : in    std_ulogic;
    -- These three are for the same cycle.
    late_o    : out   std_ulogic;
    excess_o  : out   unsigned(15 downto 0); -- Cycles since it became late.
    early_o   : out   std_ulogic;
    waiting_o : out   std_ulogic;            -- Something is open and not yet late.
    crowded_o : out   std_ulogic;            -- More was open than fits.
    valid_o   : out   std_ulogic;
    length_o  : out   unsigned(31 downto 0)
  );
end entity chip_stopwatch;

architecture rtl of chip_stopwatch is

  subtype slots_t is std_ulogic_vector(CHIP_OPEN - 1 downto 0);

  type ages_t is array (slots_t'range) of unsigned(31 downto 0);

  -- The open slots are the lowest, oldest first. A closed one awaits the tally.
  signal opened  : slots_t := (others => '0');
  signal closed  : slots_t := (others => '0');
  signal overdue : slots_t := (others => '0');
  signal crowded : std_ulogic := '0';
  signal depth   : chip_depth_t := (others => '0');
  signal late    : slots_t;
  signal early   : slots_t;
  signal closing : slots_t;
  signal taking  : slots_t;
  signal leaving : slots_t;
  signal kept    : slots_t;
  signal instant : std_ulogic; -- It stops as it starts.
  signal aged    : ages_t;
  signal nested  : std_ulogic;

begin

  nested  <= mode_i(CHIP_MODE_NESTED);
  instant <= start_i and stop_i and mode_i(CHIP_MODE_START_FIRST);
  kept    <= opened and not closing;

  -- A request or period that has failed gives way to the next. The newest may give way too, since
  -- only the oldest can be the first that is late, and only the newest too early.
  taking <= (others => '0') when start_i = '0' else
            slots_t(to_unsigned(1, CHIP_OPEN)) when overdue(0) = '1' and nested = '0' else
            (kept(kept'high - 1 downto 0) & '1') and not ('0' & kept(kept'high - 1 downto 0));

  closing <= (others => '0') when stop_i = '0' else
             opened and not ('0' & opened(opened'high downto 1)) when nested = '1' else
             opened;

  leaving <= (closed or closing) and slots_t(0 - unsigned(closed or closing));

  each_slot : for n in slots_t'range generate
    signal age : unsigned(31 downto 0) := (others => '0');
    signal own : chip_depth_t := (others => '0');
    signal sum : unsigned(32 downto 0);
  begin
    sum <= '0' & age when opened(n) = '0' or (mode_i(CHIP_MODE_PAUSES) = '1' and depth > own) else
           ('0' & age) + credit_i;

    aged(n)  <= sum(31 downto 0) when sum(32) = '0' else (others => '1');
    late(n)  <= opened(n) and not overdue(n) and to_logic(aged(n) > high_i);
    early(n) <= closing(n) and to_logic(aged(n) < low_i);

    count : process (clk_i) is
    begin
      if rising_edge(clk_i) then
        if tick_i = '1' and taking(n) = '1' then
          age <= (others => '0');
          own <= depth_i;
        elsif tick_i = '1' then
          age <= aged(n);
        end if;
      end if;
    end process count;
  end generate each_slot;

  advance : process (clk_i) is
    variable waiting : slots_t;
  begin
    if rising_edge(clk_i) then
      valid_o <= '0';
      if tick_i = '1' then
        depth   <= depth_i;
        waiting := (closed or closing) and not leaving;
        opened  <= kept or (taking and not instant);
        closed  <= waiting or (taking and instant);
        overdue <= (overdue or late) and kept and not taking;
        if (mode_i(CHIP_MODE_TALLY) = '1' and (taking and waiting) /= (slots_t'range => '0')) or
           ((mode_i(CHIP_MODE_TALLY) or nested) and start_i and kept(kept'high)) = '1' then
          crowded <= '1';
        end if;
        if mode_i(CHIP_MODE_TALLY) = '0' then
          closed <= (others => '0');
        end if;
        for n in slots_t'range loop
          if leaving(n) = '1' then
            valid_o  <= mode_i(CHIP_MODE_TALLY);
            length_o <= aged(n);
          end if;
        end loop;
      end if;
      if clear_i = '1' then
        opened  <= (others => '0');
        closed  <= (others => '0');
        overdue <= (others => '0');
        crowded <= '0';
      end if;
    end if;
  end process advance;

  first_late : process (all) is
  begin
    excess_o <= (others => '0');
    for n in slots_t'range loop
      if late(n) = '1' then
        excess_o <= aged(n)(15 downto 0) - high_i(15 downto 0) - 1;
      end if;
    end loop;
  end process first_late;

  late_o    <= or late;
  early_o   <= (or early) or (instant and to_logic(low_i /= 0));
  waiting_o <= or (opened and not overdue);
  crowded_o <= crowded;

end architecture rtl;
