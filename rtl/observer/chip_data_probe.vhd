-- SPDX-License-Identifier: Apache-2.0
-- Watches one scalar of up to a word, and whether its value lies in a range. Two cycles later.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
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
    float_o   : out   std_ulogic;                    -- A cycle later: the value is a float,
    key_i     : in    word_t;                        -- and its key, which all probes share.
    event_o   : out   std_ulogic;
    level_o   : out   std_ulogic;                    -- The condition if there is one, or the event.
    torn_o    : out   std_ulogic                     -- An access took only a part of it.
  );
end entity chip_data_probe;

architecture rtl of chip_data_probe is

  signal word    : std_ulogic_vector(29 downto 0) := (others => '0');
  signal flags   : std_ulogic_vector(CHIP_DATA_HOLDS - 1 downto 0) := (others => '0');
  signal low     : word_t := (others => '0');
  signal high    : word_t := (others => '0');
  signal touched : std_ulogic := '0';
  signal telling : std_ulogic := '0';
  signal partial : std_ulogic := '0';
  signal named   : std_ulogic := '0';
  signal holds   : std_ulogic := '0';
  signal torn    : std_ulogic := '0';

  -- The carry out of the highest lane in a + b + carry. It needs a carry chain, and no logic.
  function carries (
    a     : word_t;
    b     : word_t;
    carry : std_ulogic;
    lanes : std_ulogic_vector(3 downto 0)
  ) return std_ulogic is
    variable sum    : unsigned(9 downto 0);
    variable result : std_ulogic;
  begin
    sum    := carry & "000000000";
    result := '0';
    for n in 0 to 3 loop
      sum := unsigned('0' & a(8 * n + 7 downto 8 * n) & '1') +
             unsigned('0' & b(8 * n + 7 downto 8 * n) & sum(9));
      if lanes(n) = '1' then
        result := sum(9);
      end if;
    end loop;
    return result;
  end function carries;

begin

  watch : process (clk_i) is
    variable lanes : std_ulogic_vector(3 downto 0);
  begin
    if rising_edge(clk_i) then
      lanes   := flags(3 downto 0);
      touched <= '0';
      telling <= '0';
      if is_access(kind_i) and address_i(31 downto 2) = word and (lanes and lanes_i) /= "0000" then
        touched <= flags(CHIP_DATA_WRITE) when kind_i = KIND_WRITE else flags(CHIP_DATA_READ);
        telling <= to_logic(kind_i = KIND_WRITE) or priming_i;
        partial <= to_logic((lanes and lanes_i) /= lanes);
      end if;

      named <= touched;
      torn  <= torn or (touched and partial);
      if telling = '1' then
        holds <= (carries(key_i, low, '1', lanes) and not carries(key_i, high, '0', lanes)) xor
                 flags(CHIP_DATA_OUTSIDE);
      end if;

      if store_i(CHIP_DATA_WORD) = '1' then
        word <= data_i(word'range);
      end if;
      if store_i(CHIP_DATA_LOW) = '1' then
        low <= data_i;
      end if;
      if store_i(CHIP_DATA_HIGH) = '1' then
        high <= data_i;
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

  float_o <= telling and flags(CHIP_DATA_FLOAT);
  event_o <= named;
  level_o <= holds when flags(CHIP_DATA_COMPARES) = '1' else named;
  torn_o  <= torn;

end architecture rtl;
