-- SPDX-License-Identifier: Apache-2.0
-- A VHDL-93 design around an AHB observer from `bystander rtl`. From cycle 1 it fetches three words
-- over and over, and after each three writes the cycle's number to a watched word.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library std;
  use std.textio.all;

library bystander;

entity vhdl_bench is
end entity vhdl_bench;

architecture bench of vhdl_bench is

  constant CYCLES : positive := 41;
  constant DIGITS : string(1 to 16) := "0123456789abcdef";

  signal clk : std_logic := '0';
  signal done : boolean := false;
  signal cycle : natural := 0;
  signal haddr : std_logic_vector(31 downto 0);
  signal htrans : std_logic_vector(1 downto 0);
  signal hwrite : std_logic;
  signal hprot : std_logic_vector(3 downto 0);
  signal hwdata : std_logic_vector(31 downto 0);
  signal target_rst : std_logic;
  signal stop : std_logic;
  signal link_rst : std_logic := '1';
  signal rx_data : std_logic_vector(7 downto 0) := x"00";
  signal rx_valid : std_logic := '0';
  signal rx_ready : std_logic;
  signal tx_data : std_logic_vector(7 downto 0);
  signal tx_valid : std_logic;
  signal link_idle : std_logic;

  function value_of (digit : character) return natural is
  begin
    for n in DIGITS'range loop
      if DIGITS(n) = digit then
        return n - 1;
      end if;
    end loop;
    return 0;
  end function value_of;

begin

  clk <= not clk after 5 ns when not done else '0';
  hwrite <= '1' when cycle mod 4 = 0 else '0';
  hprot <= "000" & hwrite;
  haddr <= x"00001000" when hwrite = '1' else std_logic_vector(to_unsigned(4 * (cycle mod 4), 32));
  htrans <= "00" when cycle = 0 else "10";
  hwdata <= std_logic_vector(to_unsigned(cycle, 32));
  stop <= '1' when cycle > CYCLES else '0';

  observer : entity bystander.bystander_observer
    port map (
      clk_i => clk, haddr_i => haddr, htrans_i => htrans, hwrite_i => hwrite, hsize_i => "010",
      hprot_i => hprot, hwdata_i => hwdata, hrdata_i => hwdata, hready_i => '1', hresp_i => "00",
      hmaster_i => "0000", target_rst_o => target_rst, stop_i => stop, link_clk_i => clk,
      link_rst_i => link_rst, rx_data_i => rx_data, rx_valid_i => rx_valid, rx_ready_o => rx_ready,
      tx_data_o => tx_data, tx_valid_o => tx_valid, tx_ready_i => '1', hold_o => open,
      link_idle_o => link_idle
    );

  send : process is
    file commands : text open read_mode is "commands.hex";
    variable pair : line;
  begin
    wait for 100 ns;
    link_rst <= '0';
    while not endfile(commands) loop
      readline(commands, pair);
      rx_data <= std_logic_vector(to_unsigned(16 * value_of(pair(1)) + value_of(pair(2)), 8));
      rx_valid <= '1';
      wait until rising_edge(clk) and rx_ready = '1';
    end loop;
    rx_valid <= '0';
    wait;
  end process send;

  receive : process (clk) is
    file stream : text open write_mode is "stream.hex";
    variable pair : line;
  begin
    if rising_edge(clk) and link_rst = '0' then
      if tx_valid = '1' then
        write(pair, DIGITS(1 + to_integer(unsigned(tx_data(7 downto 4)))));
        write(pair, DIGITS(1 + to_integer(unsigned(tx_data(3 downto 0)))));
        writeline(stream, pair);
      end if;
      if target_rst = '0' then
        cycle <= cycle + 1;
      end if;
      done <= cycle > CYCLES + 40 and link_idle = '1';
    end if;
  end process receive;

end architecture bench;
