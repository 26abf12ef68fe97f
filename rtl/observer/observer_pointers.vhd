-- SPDX-License-Identifier: Apache-2.0
-- The buffer's write and read positions, which cross between the two clocks as Gray codes.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;

entity observer_pointers is
  generic (
    ADDRESS_BITS : positive range 7 to 20
  );
  port (
    clk_i           : in    std_ulogic;
    rst_i           : in    std_ulogic;
    push_i          : in    std_ulogic;
    write_address_o : out   std_ulogic_vector(ADDRESS_BITS - 1 downto 0);
    full_o          : out   std_ulogic; -- A sixteenth may be all that is left.
    roomy_o         : out   std_ulogic; -- Half is free.
    link_clk_i      : in    std_ulogic;
    link_rst_i      : in    std_ulogic;
    pop_i           : in    std_ulogic;
    read_address_o  : out   std_ulogic_vector(ADDRESS_BITS - 1 downto 0);
    filled_o        : out   std_ulogic;
    -- For simulators: these two follow both clocks at once.
    hold_o  : out   std_ulogic;
    empty_o : out   std_ulogic
  );
end entity observer_pointers;

architecture rtl of observer_pointers is

  subtype position_t is unsigned(ADDRESS_BITS downto 0);

  subtype code_t is std_ulogic_vector(ADDRESS_BITS downto 0);

  subtype sixteenths_t is natural range ADDRESS_BITS downto ADDRESS_BITS - 4;

  subtype quarters_t is natural range ADDRESS_BITS downto ADDRESS_BITS - 2;

  function gray (position : position_t) return code_t is
  begin
    return code_t(position xor shift_right(position, 1));
  end function gray;

  signal written      : position_t           := (others => '0');
  signal written_code : code_t               := (others => '0');
  signal written_seen : code_t;
  signal taken        : position_t           := (others => '0');
  signal taken_code   : code_t               := (others => '0');
  signal taken_seen   : std_ulogic_vector(4 downto 0);
  signal taken_part   : unsigned(4 downto 0) := (others => '0');

begin

  writer : process (clk_i) is
    variable part : unsigned(4 downto 0);
    variable used : unsigned(4 downto 0);
  begin
    if rising_edge(clk_i) then
      if push_i = '1' then
        written      <= written + 1;
        written_code <= gray(written + 1);
      end if;
      part       := unsigned(taken_seen) xor shift_right(unsigned(taken_seen), 1);
      part       := part xor shift_right(part, 2);
      taken_part <= part xor shift_right(part, 4);
      used       := written(sixteenths_t) - taken_part;
      full_o     <= to_logic(used >= 15);
      roomy_o    <= to_logic(used < 8);

      if rst_i = '1' then
        written      <= (others => '0');
        written_code <= (others => '0');
        taken_part   <= (others => '0');
        full_o       <= '0';
      end if;
    end if;
  end process writer;

  reader : process (link_clk_i) is
  begin
    if rising_edge(link_clk_i) then
      if pop_i = '1' then
        taken      <= taken + 1;
        taken_code <= gray(taken + 1);
      end if;

      if link_rst_i = '1' then
        taken      <= (others => '0');
        taken_code <= (others => '0');
      end if;
    end if;
  end process reader;

  to_reader : entity work.observer_synchroniser
    generic map (
      BITS => code_t'length
    )
    port map (
      clk_i   => link_clk_i,
      rst_i   => link_rst_i,
      level_i => written_code,
      level_o => written_seen
    );

  to_writer : entity work.observer_synchroniser
    generic map (
      BITS => 5
    )
    port map (
      clk_i   => clk_i,
      rst_i   => rst_i,
      level_i => taken_code(sixteenths_t),
      level_o => taken_seen
    );

  write_address_o <= std_ulogic_vector(written(write_address_o'range));
  read_address_o  <= std_ulogic_vector(taken(read_address_o'range));
  filled_o        <= to_logic(written_seen /= taken_code);
  hold_o          <= to_logic(written_code(quarters_t) /= taken_code(quarters_t)) and
                     not link_rst_i;
  empty_o         <= to_logic(written_code = taken_code) or link_rst_i;

end architecture rtl;
