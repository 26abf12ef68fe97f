-- SPDX-License-Identifier: Apache-2.0
-- Brings levels, or a Gray code, into a clock's domain.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

entity observer_synchroniser is
  generic (
    BITS : positive
  );
  port (
    clk_i   : in    std_ulogic;
    rst_i   : in    std_ulogic;
    level_i : in    std_ulogic_vector(BITS - 1 downto 0);
    level_o : out   std_ulogic_vector(BITS - 1 downto 0)
  );
end entity observer_synchroniser;

architecture rtl of observer_synchroniser is

  signal settling : std_ulogic_vector(level_i'range) := (others => '0');
  signal settled  : std_ulogic_vector(level_i'range) := (others => '0');

begin

  shift : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      settling <= level_i;
      settled  <= settling;
      if rst_i = '1' then
        settling <= (others => '0');
        settled  <= (others => '0');
      end if;
    end if;
  end process shift;

  level_o <= settled;

end architecture rtl;
