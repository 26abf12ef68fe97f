-- SPDX-License-Identifier: Apache-2.0
-- Count, minimum, maximum, sum and histogram of up to one length a cycle.
--
-- Lengths below 16 have a bucket each, and every later power of two has eight.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;

entity chip_tally is
  port (
    clk_i    : in    std_ulogic;
    clear_i  : in    std_ulogic; -- Lasts while bucket_i passes all of its values.
    look_i   : in    std_ulogic; -- Reads a bucket, once no more lengths come.
    bucket_i : in    std_ulogic_vector(7 downto 0);
    valid_i  : in    std_ulogic;
    length_i : in    unsigned(31 downto 0);
    count_o  : out   word_t;     -- It stays at all ones.
    least_o  : out   word_t;
    most_o   : out   word_t;
    sum_o    : out   cycle_t;
    bucket_o : out   word_t
  );
end entity chip_tally;

architecture rtl of chip_tally is

  signal count   : unsigned(31 downto 0);
  signal least   : unsigned(31 downto 0);
  signal most    : unsigned(31 downto 0);
  signal sum     : unsigned(63 downto 0);
  signal reading : std_ulogic := '0';
  signal writing : std_ulogic := '0';
  signal again   : std_ulogic := '0'; -- The bucket was written as it was read.
  signal wanted  : std_ulogic_vector(7 downto 0) := (others => '0');
  signal fetched : std_ulogic_vector(7 downto 0) := (others => '0');
  signal stored  : word_t;
  signal written : unsigned(31 downto 0);
  signal raised  : unsigned(31 downto 0);

  signal write_address : std_ulogic_vector(7 downto 0);
  signal read_address  : std_ulogic_vector(7 downto 0);
  signal write_enable  : std_ulogic;
  signal read_enable   : std_ulogic;

  function bucket_of (length : unsigned(31 downto 0)) return std_ulogic_vector is
    variable rest   : unsigned(31 downto 0);
    variable octave : unsigned(4 downto 0);
  begin
    rest := length;
    for n in 4 downto 0 loop
      octave(n) := to_logic(shift_right(rest, 2 ** n + 3) /= 0);
      if octave(n) = '1' then
        rest := shift_right(rest, 2 ** n);
      end if;
    end loop;
    return std_ulogic_vector((octave & "000") + rest(3 downto 0));
  end function bucket_of;

begin

  add : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      reading <= valid_i;
      writing <= reading;
      if reading = '1' then
        fetched <= wanted;
        again   <= writing and to_logic(wanted = fetched);
        written <= raised;
      end if;
      if valid_i = '1' then
        wanted <= bucket_of(length_i);
        sum    <= sum + length_i;
        if count /= x"FFFFFFFF" then
          count <= count + 1;
        end if;
        if length_i < least then
          least <= length_i;
        end if;
        if length_i > most then
          most <= length_i;
        end if;
      end if;
      if clear_i = '1' then
        count <= (others => '0');
        least <= (others => '1');
        most  <= (others => '0');
        sum   <= (others => '0');
      end if;
    end if;
  end process add;

  raised <= (others => '0') when clear_i = '1' else
            written + 1 when again = '1' else
            unsigned(stored) + 1;

  write_enable  <= writing or clear_i;
  read_enable   <= reading or look_i;
  write_address <= bucket_i when clear_i = '1' else fetched;
  read_address  <= wanted when reading = '1' else bucket_i;

  buckets : entity work.observer_ram
    generic map (
      ADDRESS_BITS => 8,
      DATA_BITS => 32
    )
    port map (
      write_clk_i => clk_i,
      write_i => write_enable,
      write_address_i => write_address,
      data_i => word_t(raised),
      read_clk_i => clk_i,
      read_i => read_enable,
      read_address_i => read_address,
      data_o => stored
    );

  count_o  <= word_t(count);
  least_o  <= word_t(least);
  most_o   <= word_t(most);
  sum_o    <= cycle_t(sum);
  bucket_o <= stored;

end architecture rtl;
