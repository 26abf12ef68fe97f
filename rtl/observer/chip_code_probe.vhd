-- SPDX-License-Identifier: Apache-2.0
-- Compares each code step with one address. Its answer comes a cycle later.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;

entity chip_code_probe is
  port (
    clk_i    : in    std_ulogic;
    clear_i  : in    std_ulogic;
    store_i  : in    std_ulogic_vector(1 downto 0); -- The flags, and the address.
    data_i   : in    word_t;
    look_i   : in    std_ulogic;
    place_i  : in    std_ulogic_vector(30 downto 0);
    flags_o  : out   std_ulogic_vector(CHIP_CODE_LINE - 1 downto 0);
    lines_o  : out   word_t
  );
end entity chip_code_probe;

architecture rtl of chip_code_probe is

  signal place : std_ulogic_vector(30 downto 0)                := (others => '0');
  signal flags : std_ulogic_vector(CHIP_CODE_LINE + 4 downto 0) := (others => '0');
  signal found : std_ulogic                                    := '0';

begin

  compare : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if store_i(0) = '1' then
        place <= data_i(place'range);
      end if;
      if clear_i = '1' then
        flags <= (others => '0');
      elsif store_i(1) = '1' then
        flags <= data_i(flags'range);
      end if;
      found <= look_i and to_logic(place = place_i);
    end if;
  end process compare;

  flags_o <= flags(flags_o'range) when found = '1' else (others => '0');
  lines_o <= word_t(shift_left(unsigned'(x"00000001"),
                    to_integer(unsigned(flags(flags'high downto CHIP_CODE_LINE)))))
             when found = '1' and (flags(CHIP_CODE_ENTRY) or flags(CHIP_CODE_HIT)) = '1' else
             (others => '0');

end architecture rtl;
