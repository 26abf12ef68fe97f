-- SPDX-License-Identifier: Apache-2.0
-- The two registers that firmware reads to set the trace's points, in an observer with no monitors.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;

entity chip_bare_slave is
  port (
    clk_i   : in    std_ulogic;
    slave_i : in    chip_access_t;
    feed_i  : in    chip_feed_t;
    data_o  : out   word_t
  );
end entity chip_bare_slave;

architecture rtl of chip_bare_slave is

  constant IDENTITY : word_t := word_t(to_unsigned(CHIP_MAGIC, word_t'length));

  signal named : std_ulogic  := '0';
  signal state : chip_feed_t := (others => '0');

begin

  tell : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      if slave_i.valid = '1' then
        named <= '0';
        state <= (others => '0');
        if slave_i.index = chip_index(CHIP_IDENTITY) then
          named <= '1';
        elsif slave_i.index = chip_index(CHIP_FEED) then
          state <= feed_i;
        end if;
      end if;
    end if;
  end process tell;

  data_o <= (IDENTITY and named) or word_t(resize(unsigned(state), word_t'length));

end architecture rtl;
