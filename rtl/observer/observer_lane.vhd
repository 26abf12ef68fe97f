-- SPDX-License-Identifier: Apache-2.0
-- One channel's share of the buffer's storage.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;

entity observer_lane is
  generic (
    ADDRESS_BITS : positive
  );
  port (
    clk_i           : in    std_ulogic;
    push_i          : in    std_ulogic;
    write_address_i : in    std_ulogic_vector(ADDRESS_BITS - 1 downto 0);
    kind_i          : in    kind_t;
    address_i       : in    word_t;
    detail_i        : in    detail_t;
    value_i         : in    word_t;
    cycle_i         : in    cycle_t;
    link_clk_i      : in    std_ulogic;
    pop_i           : in    std_ulogic;
    read_address_i  : in    std_ulogic_vector(ADDRESS_BITS - 1 downto 0);
    kind_o          : out   kind_t;
    address_o       : out   word_t;
    detail_o        : out   detail_t;
    value_o         : out   word_t;
    cycle_o         : out   cycle_t
  );
end entity observer_lane;

architecture rtl of observer_lane is

  signal place : std_ulogic_vector(41 downto 0);

begin

  places : entity work.observer_ram
    generic map (
      ADDRESS_BITS => ADDRESS_BITS,
      DATA_BITS    => place'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => push_i,
      write_address_i => write_address_i,
      data_i          => kind_i & detail_i & address_i,
      read_clk_i      => link_clk_i,
      read_i          => pop_i,
      read_address_i  => read_address_i,
      data_o          => place
    );

  values : entity work.observer_ram
    generic map (
      ADDRESS_BITS => ADDRESS_BITS,
      DATA_BITS    => word_t'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => push_i,
      write_address_i => write_address_i,
      data_i          => value_i,
      read_clk_i      => link_clk_i,
      read_i          => pop_i,
      read_address_i  => read_address_i,
      data_o          => value_o
    );

  cycles : entity work.observer_ram
    generic map (
      ADDRESS_BITS => ADDRESS_BITS,
      DATA_BITS    => cycle_t'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => push_i,
      write_address_i => write_address_i,
      data_i          => cycle_i,
      read_clk_i      => link_clk_i,
      read_i          => pop_i,
      read_address_i  => read_address_i,
      data_o          => cycle_o
    );

  kind_o    <= place(41 downto 38);
  detail_o  <= place(37 downto 32);
  address_o <= place(31 downto 0);

end architecture rtl;
