-- SPDX-License-Identifier: Apache-2.0
-- Block RAM with one write port and one read port, each with its own clock.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

entity observer_ram is
  generic (
    ADDRESS_BITS : positive;
    DATA_BITS    : positive
  );
  port (
    write_clk_i     : in    std_ulogic;
    write_i         : in    std_ulogic;
    write_address_i : in    std_ulogic_vector(ADDRESS_BITS - 1 downto 0);
    data_i          : in    std_ulogic_vector(DATA_BITS - 1 downto 0);
    read_clk_i      : in    std_ulogic;
    read_i          : in    std_ulogic;
    read_address_i  : in    std_ulogic_vector(ADDRESS_BITS - 1 downto 0);
    data_o          : out   std_ulogic_vector(DATA_BITS - 1 downto 0)
  );
end entity observer_ram;

architecture rtl of observer_ram is

  type cells_t is array (0 to 2 ** ADDRESS_BITS - 1) of std_ulogic_vector(data_i'range);

  signal cells : cells_t;

begin

  store : process (write_clk_i) is
  begin
    if rising_edge(write_clk_i) then
      if write_i = '1' then
        cells(to_integer(unsigned(write_address_i))) <= data_i;
      end if;
    end if;
  end process store;

  load : process (read_clk_i) is
  begin
    if rising_edge(read_clk_i) then
      if read_i = '1' then
        data_o <= cells(to_integer(unsigned(read_address_i)));
      end if;
    end if;
  end process load;

end architecture rtl;
