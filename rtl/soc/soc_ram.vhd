-- SPDX-License-Identifier: Apache-2.0
-- A RAM with one write port and one clocked read port. It powers up holding zeros.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

-- A read of the word that is being written gives its old value. data_o holds between reads.

entity soc_ram is
  generic (
    ADDRESS_BITS : positive;
    DATA_BITS    : positive
  );
  port (
    clk_i           : in    std_ulogic;
    write_i         : in    boolean;
    write_address_i : in    unsigned(ADDRESS_BITS - 1 downto 0);
    data_i          : in    unsigned(DATA_BITS - 1 downto 0);
    read_i          : in    boolean;
    read_address_i  : in    unsigned(ADDRESS_BITS - 1 downto 0);
    data_o          : out   unsigned(DATA_BITS - 1 downto 0)
  );
end entity soc_ram;

architecture rtl of soc_ram is

  type words_t is array (0 to 2 ** ADDRESS_BITS - 1) of unsigned(DATA_BITS - 1 downto 0);

  signal words : words_t := (others => (others => '0'));

begin

  ports : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if (write_i) then
        words(to_integer(write_address_i)) <= data_i;
      end if;
      if (read_i) then
        data_o <= words(to_integer(read_address_i));
      end if;
    end if;
  end process ports;

end architecture rtl;
