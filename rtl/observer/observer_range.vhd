-- SPDX-License-Identifier: Apache-2.0
-- A range comparator: a cycle later, gives its flags if the bytes from low_i to high_i touch it.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_range is
  generic (
    NUMBER : natural
  );
  port (
    link_clk_i : in    std_ulogic;
    setting_i  : in    setting_t;
    clk_i      : in    std_ulogic;
    enable_i   : in    std_ulogic;
    low_i      : in    word_t;
    high_i     : in    word_t;
    flags_o    : out   flags_t
  );
end entity observer_range;

architecture rtl of observer_range is

  constant BASE : natural := REGISTER_RANGE + RANGE_STRIDE * NUMBER;
  constant USED : flags_t :=
  (
    FLAG_ORIGIN | FLAG_TO | FLAG_READ | FLAG_WRITE => '1',
    others => '0'
  );

  -- The host sends both bounds inverted, so each comparison is a bare carry chain.

  function carries (a : word_t; b : word_t; carry_in : std_ulogic) return std_ulogic is
    variable sum : unsigned(33 downto 0);
  begin
    sum := unsigned('0' & a & carry_in) + unsigned('0' & b & carry_in);
    return sum(33);
  end function carries;

  signal not_first : word_t;
  signal not_last  : word_t;
  signal flags     : flags_t;
  signal hit       : std_ulogic;

begin

  lower : entity work.observer_register
    generic map (
      NUMBER => BASE + RANGE_FIRST,
      BITS   => 32
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting_i,
      value_o    => not_first
    );

  upper : entity work.observer_register
    generic map (
      NUMBER => BASE + RANGE_LAST,
      BITS   => 32
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting_i,
      value_o    => not_last
    );

  wanted : entity work.observer_register
    generic map (
      NUMBER => BASE + RANGE_FLAGS,
      BITS   => FLAG_BITS
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting_i,
      value_o    => flags
    );

  compare : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if enable_i = '1' then
        hit <= '0';
        if (flags and USED) /= (flags'range => '0') then
          hit <= carries(not_first, high_i, '1') and not carries(not_last, low_i, '0');
        end if;
      end if;
    end if;
  end process compare;

  flags_o <= flags and USED when hit = '1' else
             (others => '0');

end architecture rtl;
