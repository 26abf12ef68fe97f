-- SPDX-License-Identifier: Apache-2.0
-- One configuration register. It changes only between captures, so either clock may read it.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.observer_pkg.all;

entity observer_register is
  generic (
    NUMBER : natural;
    BITS   : positive
  );
  port (
    link_clk_i : in    std_ulogic;
    setting_i  : in    setting_t;
    value_o    : out   std_ulogic_vector(BITS - 1 downto 0)
  );
end entity observer_register;

architecture rtl of observer_register is

  signal value : std_ulogic_vector(value_o'range) := (others => '0');

begin

  keep : process (link_clk_i) is
  begin
    if rising_edge(link_clk_i) then
      if writes(setting_i, NUMBER) then
        value <= setting_i.operand(value'range);
      end if;
    end if;
  end process keep;

  value_o <= value;

end architecture rtl;
