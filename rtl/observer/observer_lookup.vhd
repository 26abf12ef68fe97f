-- SPDX-License-Identifier: Apache-2.0
-- Looks up one step a clock in the point table and the ranges. Flags come out two cycles later.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_lookup is
  generic (
    INDEX_BITS : positive;
    RANGES     : natural
  );
  port (
    link_clk_i    : in    std_ulogic;
    setting_i     : in    setting_t;
    clk_i         : in    std_ulogic;
    enable_i      : in    std_ulogic;
    valid_i       : in    std_ulogic;
    kind_i        : in    kind_t;
    address_i     : in    word_t;
    size_i        : in    std_ulogic_vector(1 downto 0);
    point_flags_o : out   flags_t;
    range_flags_o : out   flags_t
  );
end entity observer_lookup;

architecture rtl of observer_lookup is

  type flag_sets_t is array (natural range <>) of flags_t;

  signal data       : std_ulogic;
  signal key        : word_t;
  signal last_byte  : word_t;
  signal way_sets   : flag_sets_t(0 to 1);
  signal range_sets : flag_sets_t(0 to RANGES);

begin

  data      <= to_logic(not is_code(kind_i));
  key       <= address_i(31 downto 2) & (address_i(1) and not data) & '0';
  last_byte <= address_i(31 downto 2) &
               (address_i(1 downto 0) or (data and (size_i(1) & (size_i(1) or size_i(0)))));

  each_way : for n in way_sets'range generate

    half : entity work.observer_way
      generic map (
        WAY        => n,
        INDEX_BITS => INDEX_BITS
      )
      port map (
        link_clk_i => link_clk_i,
        setting_i  => setting_i,
        clk_i      => clk_i,
        look_i     => valid_i,
        address_i  => key,
        flags_o    => way_sets(n)
      );

  end generate each_way;

  range_sets(RANGES) <= (others => '0');

  each_range : for n in 0 to RANGES - 1 generate

    comparator : entity work.observer_range
      generic map (
        NUMBER => n
      )
      port map (
        link_clk_i => link_clk_i,
        setting_i  => setting_i,
        clk_i      => clk_i,
        enable_i   => enable_i,
        low_i      => address_i,
        high_i     => last_byte,
        flags_o    => range_sets(n)
      );

  end generate each_range;

  gather : process (clk_i) is
    variable flags : flags_t;
  begin
    if rising_edge(clk_i) then
      if enable_i = '1' then
        flags := (others => '0');
        for n in range_sets'range loop
          flags := flags or range_sets(n);
        end loop;
        range_flags_o <= flags;
        point_flags_o <= way_sets(0) or way_sets(1);
      end if;
    end if;
  end process gather;

end architecture rtl;
