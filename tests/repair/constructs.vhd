-- SPDX-License-Identifier: Apache-2.0
-- The constructs that GHDL 2.0 translates wrongly, and that the build must mend.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

entity constructs is
  port (
    clk_i      : in    std_ulogic;
    select_i   : in    unsigned(2 downto 0);
    value_i    : in    unsigned(31 downto 0);
    shifted_o  : out   signed(31 downto 0);
    to_port_o  : out   unsigned(31 downto 0);
    to_net_o   : out   unsigned(31 downto 0);
    to_bit_o   : out   std_ulogic;
    to_wide_o  : out   unsigned(39 downto 0);
    to_ones_o  : out   unsigned(39 downto 0);
    register_o : out   unsigned(63 downto 0)
  );
end entity constructs;

architecture rtl of constructs is

begin

  shifted_o <= shift_right(signed(value_i), to_integer(select_i));

  with select_i select to_port_o <=
    32d"1" when "001",
    32d"2" when "010" | "011",
    value_i when others;

  with select_i select to_net_o <=
    32d"1" when "001",
    value_i when "010",
    not value_i when others;

  with select_i select to_bit_o <=
    '0' when "001",
    value_i(0) when "010",
    '1' when others;

  with select_i select to_wide_o <=
    40x"12" when "001",
    40x"0" when "010",
    x"8000000001" when others;

  with select_i select to_ones_o <=
    40x"12" when "001",
    40x"0" when "010",
    (others => '1') when others;

  regs : process (clk_i) is
  begin

    if rising_edge(clk_i) then
      register_o <= register_o + value_i;
      if (select_i = 0) then
        register_o <= x"F000000000000001";
      end if;
    end if;

  end process regs;

end architecture rtl;
