-- SPDX-License-Identifier: Apache-2.0
-- Ends a capture after an exact number of the SoC's cycles, and says when its records are all in
-- the buffer. It counts with a shift register of maximal period, which needs no adder.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;

entity serial_limit is
  port (
    clk_i     : in    std_ulogic;
    rst_i     : in    std_ulogic;                                 -- No capture is going on.
    last_i    : in    std_ulogic_vector(LIMIT_BITS - 1 downto 0); -- Steady during a capture.
    stop_i    : in    std_ulogic;
    halt_i    : in    std_ulogic;                                 -- The host has asked.
    stop_o    : out   std_ulogic;
    limited_o : out   std_ulogic;
    over_o    : out   std_ulogic
  );
end entity serial_limit;

architecture rtl of serial_limit is

  signal cycle   : std_ulogic_vector(last_i'range) := (others => '0');
  signal reached : std_ulogic             := '0';
  signal stopped : std_ulogic             := '0';
  signal since   : unsigned(6 downto 0)   := (others => '0');
  signal stop    : std_ulogic;

begin

  stop <= stop_i or stopped or reached;

  count : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      cycle            <= cycle rol 1;
      cycle(LIMIT_TAP) <= cycle(LIMIT_TAP - 1) xor cycle(cycle'high);
      reached          <= reached or (to_logic(cycle = last_i) and not (stop_i or stopped));
      stopped          <= stop or halt_i;
      if stopped = '1' and since(since'high) = '0' then
        since <= since + 1;
      end if;

      if rst_i = '1' then
        cycle   <= (0 => '1', others => '0');
        reached <= '0';
        stopped <= '0';
        since   <= (others => '0');
      end if;
    end if;
  end process count;

  stop_o    <= stop;
  limited_o <= reached;
  over_o    <= since(since'high);

end architecture rtl;
