-- SPDX-License-Identifier: Apache-2.0
-- Count, minimum, maximum, sum and histogram of every monitor's lengths, in RAM. It takes up to one
-- length a cycle, but none of the same monitor as in the cycle before.
--
-- Lengths below 16 have a bucket each, and every later power of two has eight.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_tally is
  generic (
    MONITOR_BITS : positive
  );
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic; -- Lasts while bucket_i passes all of its values.
    valid_i   : in    std_ulogic;
    monitor_i : in    std_ulogic_vector(MONITOR_BITS - 1 downto 0);
    length_i  : in    word_t;
    look_i    : in    std_ulogic; -- Reads a monitor and a bucket, once no more lengths come.
    wanted_i  : in    std_ulogic_vector(MONITOR_BITS - 1 downto 0);
    bucket_i  : in    octet_t;
    count_o   : out   word_t;     -- It stays at all ones.
    least_o   : out   word_t;
    most_o    : out   word_t;
    sum_o     : out   cycle_t;
    bucket_o  : out   word_t
  );
end entity chip_tally;

architecture rtl of chip_tally is

  subtype place_t is std_ulogic_vector(MONITOR_BITS + 7 downto 0); -- A monitor and a bucket.

  subtype monitor_t is natural range place_t'high downto 8;

  -- One bit says that a bucket is in use. Clearing 32 at once keeps within 256 cycles.

  subtype row_t is natural range place_t'high downto 5;

  signal reading : std_ulogic;
  signal wanted  : place_t;
  signal writing : std_ulogic := '0';
  signal place   : place_t := (others => '0');
  signal length  : word_t := (others => '0');
  signal wiping  : std_ulogic := '0';

  signal count  : word_t;
  signal least  : word_t;
  signal most   : word_t;
  signal sum    : cycle_t;
  signal used   : word_t;
  signal stored : word_t;
  signal bucket : word_t;

  signal counted   : unsigned(32 downto 0);
  signal new_count : word_t;
  signal new_sum   : cycle_t;
  signal new_used  : word_t;
  signal lowers    : std_ulogic;
  signal raises    : std_ulogic;

  function bucket_of (cycles : word_t) return octet_t is
    variable rest   : unsigned(31 downto 0);
    variable octave : unsigned(4 downto 0);
  begin
    rest := unsigned(cycles);
    for n in 4 downto 0 loop
      octave(n) := or rest(2 ** (n + 1) + 2 - n / 4 * 3 downto 2 ** n + 3);
      if octave(n) = '1' then
        rest := shift_right(rest, 2 ** n);
      end if;
    end loop;
    return octet_t((octave & "000") + rest(3 downto 0));
  end function bucket_of;

begin

  reading <= valid_i or look_i;
  wanted  <= monitor_i & bucket_of(length_i) when valid_i = '1' else wanted_i & bucket_i;

  take : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      writing <= valid_i or clear_i;
      wiping  <= clear_i;
      length  <= length_i;
      if reading = '1' then
        place <= wanted;
      end if;
      if clear_i = '1' then
        length       <= (others => '0');
        place(row_t) <= bucket_i(MONITOR_BITS + 2 downto 0);
      end if;
    end if;
  end process take;

  bucket    <= stored and pick(used, place(row_t'low - 1 downto 0));
  counted   <= resize(unsigned(count), counted'length) + 1;
  new_count <= (word_t(counted(word_t'range)) or counted(32)) and not wiping;
  new_sum   <= cycle_t(unsigned(sum) + unsigned(length)) and not wiping;
  new_used  <= (used or word_t(shift_left(unsigned'(x"00000001"),
                                          to_integer(unsigned(place(row_t'low - 1 downto 0)))))) and
               not wiping;
  lowers    <= wiping or to_logic(count = x"00000000" or unsigned(length) < unsigned(least));
  raises    <= wiping or to_logic(unsigned(most) < unsigned(length));

  counts : entity work.observer_ram
    generic map (
      ADDRESS_BITS => MONITOR_BITS,
      DATA_BITS    => 32
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => writing,
      write_address_i => place(monitor_t),
      data_i          => new_count,
      read_clk_i      => clk_i,
      read_i          => reading,
      read_address_i  => wanted(monitor_t),
      data_o          => count
    );

  minima : entity work.observer_ram
    generic map (
      ADDRESS_BITS => MONITOR_BITS,
      DATA_BITS    => 32
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => writing and lowers,
      write_address_i => place(monitor_t),
      data_i          => length,
      read_clk_i      => clk_i,
      read_i          => reading,
      read_address_i  => wanted(monitor_t),
      data_o          => least
    );

  maxima : entity work.observer_ram
    generic map (
      ADDRESS_BITS => MONITOR_BITS,
      DATA_BITS    => 32
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => writing and raises,
      write_address_i => place(monitor_t),
      data_i          => length,
      read_clk_i      => clk_i,
      read_i          => reading,
      read_address_i  => wanted(monitor_t),
      data_o          => most
    );

  sums : entity work.observer_ram
    generic map (
      ADDRESS_BITS => MONITOR_BITS,
      DATA_BITS    => 64
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => writing,
      write_address_i => place(monitor_t),
      data_i          => new_sum,
      read_clk_i      => clk_i,
      read_i          => reading,
      read_address_i  => wanted(monitor_t),
      data_o          => sum
    );

  uses : entity work.observer_ram
    generic map (
      ADDRESS_BITS => MONITOR_BITS + 3,
      DATA_BITS    => 32
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => writing,
      write_address_i => place(row_t),
      data_i          => new_used,
      read_clk_i      => clk_i,
      read_i          => reading,
      read_address_i  => wanted(row_t),
      data_o          => used
    );

  buckets : entity work.observer_ram
    generic map (
      ADDRESS_BITS => place_t'length,
      DATA_BITS    => 32
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => writing,
      write_address_i => place,
      data_i          => word_t(unsigned(bucket) + 1),
      read_clk_i      => clk_i,
      read_i          => reading,
      read_address_i  => wanted,
      data_o          => stored
    );

  count_o  <= count;
  least_o  <= least;
  most_o   <= most;
  sum_o    <= sum;
  bucket_o <= bucket;

end architecture rtl;
