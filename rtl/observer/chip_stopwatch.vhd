-- SPDX-License-Identifier: Apache-2.0
-- Times up to CHIP_OPEN things at once against a window. In a cycle, time passes first,
-- then what is overdue fails, and then come the stop and the start.
--
-- An age is only ever compared for equality, so a shift register counts it, with no adder.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_stopwatch is
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic;
    mode_i    : in    word_t;
    low_i     : in    word_t;
    high_i    : in    word_t;
    passes_i  : in    std_ulogic;
    earlier_i : in    chip_owner_t; -- Whose cycle has just passed.
    owner_i   : in    chip_owner_t; -- Whose start this is.
    start_i   : in    std_ulogic;
    stop_i    : in    std_ulogic;
    first_i   : in    std_ulogic;   -- The start comes before the stop.
    -- All are for the same cycle.
    late_o    : out   std_ulogic;
    early_o   : out   std_ulogic;
    open_o    : out   std_ulogic;
    waiting_o : out   std_ulogic;   -- Something is open and not yet late.
    crowded_o : out   std_ulogic;   -- More is open than fits.
    -- The call that ends is not the newest, which is another task's.
    shared_o : out   std_ulogic
  );
end entity chip_stopwatch;

architecture rtl of chip_stopwatch is

  subtype slots_t is std_ulogic_vector(CHIP_OPEN - 1 downto 0);

  constant TAPS : word_t := word_t(to_unsigned(CHIP_AGE_TAPS, word_t'length));

  -- The open slots are the lowest, oldest first.
  signal opened  : slots_t := (others => '0');
  signal overdue : slots_t := (others => '0');
  signal ripe    : slots_t := (others => '0'); -- It has lasted the least time.
  signal ripened : slots_t;
  signal away    : slots_t;
  signal late    : slots_t;
  signal closing : slots_t;
  signal taking  : slots_t;
  signal kept    : slots_t;
  signal instant : std_ulogic; -- It stops as it starts.
  signal nested  : std_ulogic;

begin

  nested  <= mode_i(CHIP_MODE_NESTED);
  instant <= start_i and stop_i and first_i;
  kept    <= opened and not closing;

  -- A request or period that has failed gives way to the next. The newest may give way too, since
  -- only the oldest can be the first that is late, and only the newest too early.
  taking <= (others => '0') when start_i = '0' or instant = '1' else
            slots_t(to_unsigned(1, CHIP_OPEN)) when overdue(0) = '1' and nested = '0' else
            (kept(kept'high - 1 downto 0) & '1') and not ('0' & kept(kept'high - 1 downto 0));

  closing <= (others => '0') when stop_i = '0' or (instant and nested) = '1' else
             opened and not ('0' & opened(opened'high downto 1)) when nested = '1' else
             opened;

  each_slot : for n in slots_t'range generate
    signal age  : word_t := (others => '0');
    signal own  : chip_owner_t := (others => '0');
    signal ages : std_ulogic;
  begin
    away(n)    <= to_logic(std_ulogic_vector(own) /= std_ulogic_vector(earlier_i));
    ages       <= passes_i and opened(n) and not (mode_i(CHIP_MODE_PAUSES) and away(n));
    late(n)    <= ages and not overdue(n) and to_logic(age = high_i);
    ripened(n) <= ripe(n) or (ages and to_logic(age = low_i));

    count : process (clk_i) is
    begin
      if rising_edge(clk_i) then
        if taking(n) = '1' then
          age <= x"00000001";
          own <= owner_i;
        elsif ages = '1' then
          age <= (age(30 downto 0) & '0') xor (TAPS and age(31));
        end if;
      end if;
    end process count;
  end generate each_slot;

  advance : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      opened  <= kept or taking;
      overdue <= (overdue or late) and kept and not taking;
      ripe    <= ripened and not taking;
      if clear_i = '1' then
        opened  <= (others => '0');
        overdue <= (others => '0');
      end if;
    end if;
  end process advance;

  late_o    <= or late;
  early_o   <= mode_i(CHIP_MODE_LEAST) and (instant or (or (closing and not ripened)));
  open_o    <= opened(0);
  waiting_o <= or (opened and not overdue);
  crowded_o <= (mode_i(CHIP_MODE_TALLY) or nested) and start_i and
               (kept(kept'high) or (instant and opened(opened'high)));
  shared_o  <= nested and (or (closing and away));

end architecture rtl;
