-- SPDX-License-Identifier: Apache-2.0
-- Watches one scalar of up to a word, and whether its value lies in a range. Two cycles later.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;

entity chip_data_probe is
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic;
    store_i   : in    std_ulogic_vector(3 downto 0); -- By CHIP_DATA register.
    data_i    : in    word_t;
    priming_i : in    std_ulogic;                    -- Reads tell the value too.
    kind_i    : in    kind_t;
    address_i : in    word_t;
    lanes_i   : in    std_ulogic_vector(3 downto 0);
    value_i   : in    word_t;
    event_o   : out   std_ulogic;
    holds_o   : out   std_ulogic;
    torn_o    : out   std_ulogic                     -- An access took only a part of it.
  );
end entity chip_data_probe;

architecture rtl of chip_data_probe is

  signal word    : std_ulogic_vector(29 downto 0) := (others => '0');
  signal flags   : std_ulogic_vector(CHIP_DATA_HOLDS - 1 downto 0) := (others => '0');
  signal low     : unsigned(31 downto 0);
  signal high    : unsigned(31 downto 0);
  signal key     : unsigned(31 downto 0);
  signal touched : std_ulogic := '0';
  signal telling : std_ulogic := '0';
  signal partial : std_ulogic := '0';
  signal holds   : std_ulogic := '0';
  signal torn    : std_ulogic := '0';

begin

  watch : process (clk_i) is
    variable lanes : std_ulogic_vector(3 downto 0);
    variable bits  : word_t;
    variable signs : word_t;
    variable named : std_ulogic;
  begin
    if rising_edge(clk_i) then
      lanes   := flags(3 downto 0);
      touched <= '0';
      telling <= '0';
      if is_access(kind_i) and address_i(31 downto 2) = word and (lanes and lanes_i) /= "0000" then
        named := flags(CHIP_DATA_WRITE) when kind_i = KIND_WRITE else flags(CHIP_DATA_READ);
        touched <= named;
        telling <= to_logic(kind_i = KIND_WRITE) or priming_i;
        partial <= to_logic((lanes and lanes_i) /= lanes);

        -- Signed numbers and floats become keys that sort as unsigned ones do.
        signs := (others => '0');
        for n in 0 to 3 loop
          bits(8 * n + 7 downto 8 * n) := value_i(8 * n + 7 downto 8 * n) and lanes(n);
          signs(8 * n + 7) := lanes(n) and flags(CHIP_DATA_SIGNED);
          if n < 3 then
            signs(8 * n + 7) := signs(8 * n + 7) and not lanes((n + 1) mod 4);
          end if;
        end loop;
        key <= unsigned(bits xor (signs or (flags(CHIP_DATA_FLOAT) and value_i(31))));
      end if;

      event_o <= touched;
      torn    <= torn or (touched and partial);
      if telling = '1' then
        holds <= to_logic(key >= low and key <= high) xor flags(CHIP_DATA_OUTSIDE);
      end if;

      if store_i(CHIP_DATA_WORD) = '1' then
        word <= data_i(word'range);
      end if;
      if store_i(CHIP_DATA_LOW) = '1' then
        low <= unsigned(data_i);
      end if;
      if store_i(CHIP_DATA_HIGH) = '1' then
        high <= unsigned(data_i);
      end if;
      if store_i(CHIP_DATA_FLAGS) = '1' then
        flags <= data_i(flags'range);
        holds <= data_i(CHIP_DATA_HOLDS);
      end if;
      if clear_i = '1' then
        flags <= (others => '0');
        torn  <= '0';
      end if;
    end if;
  end process watch;

  holds_o <= holds;
  torn_o  <= torn;

end architecture rtl;
