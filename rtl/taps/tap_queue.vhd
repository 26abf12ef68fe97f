-- SPDX-License-Identifier: Apache-2.0
-- Remembers a bus's requests until their answers come, in order. A tap cannot refuse a request, so
-- one too many overwrites the oldest, and known_o says so when that one's turn comes.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_pkg.all;

entity tap_queue is
  generic (
    ENTRIES : positive;
    BITS    : positive
  );
  port (
    clk_i   : in    std_ulogic;
    rst_i   : in    std_ulogic;
    push_i  : in    std_ulogic;
    data_i  : in    std_ulogic_vector(BITS - 1 downto 0);
    pop_i   : in    std_ulogic;
    known_o : out   std_ulogic;
    data_o  : out   std_ulogic_vector(BITS - 1 downto 0) -- The oldest, or what is being pushed.
  );
end entity tap_queue;

architecture rtl of tap_queue is

  constant INDEX_BITS : positive := bits_for(ENTRIES, 1);

  type entries_t is array (0 to 2 ** INDEX_BITS - 1) of std_ulogic_vector(BITS - 1 downto 0);

  signal stored : entries_t := (others => (others => '0'));
  signal tail   : unsigned(INDEX_BITS - 1 downto 0) := (others => '0');
  signal count  : unsigned(11 downto 0) := (others => '0');
  signal oldest : std_ulogic_vector(BITS - 1 downto 0);

begin

  store : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if push_i = '1' then
        stored(to_integer(tail)) <= data_i;
      end if;
    end if;
  end process store;

  advance : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if push_i = '1' then
        tail <= tail + 1;
      end if;
      if push_i = '1' and pop_i = '0' then
        count <= count + 1;
      elsif push_i = '0' and pop_i = '1' and count /= 0 then
        count <= count - 1;
      end if;

      if rst_i = '1' then
        tail  <= (others => '0');
        count <= (others => '0');
      end if;
    end if;
  end process advance;

  oldest  <= stored(to_integer(tail - count(tail'range)));
  data_o  <= data_i when count = 0 else oldest;
  known_o <= push_i when count = 0 else to_logic(count <= 2 ** INDEX_BITS);

end architecture rtl;
