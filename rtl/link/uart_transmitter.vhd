-- SPDX-License-Identifier: Apache-2.0
-- Sends bytes of 8 data bits, no parity and a stop bit. It needs no reset: from any state, it
-- is idle within a byte's time.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_pkg.all;

entity uart_transmitter is
  generic (
    BIT_CYCLES : positive
  );
  port (
    clk_i   : in    std_ulogic;
    data_i  : in    octet_t;
    send_i  : in    std_ulogic; -- For one cycle, while ready_o is high.
    ready_o : out   std_ulogic;
    tick_o  : out   std_ulogic; -- Once in each bit's time, even when idle.
    line_o  : out   std_ulogic
  );
end entity uart_transmitter;

architecture rtl of uart_transmitter is

  signal timer  : unsigned(bits_for(BIT_CYCLES, 1) - 1 downto 0) := (others => '0');
  signal due    : std_ulogic                                     := '0';
  signal bits   : std_ulogic_vector(8 downto 0)                  := (others => '1');
  signal passed : std_ulogic_vector(9 downto 0)                  := (others => '1'); -- A 1 a bit.

begin

  shift : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      due   <= to_logic(timer = BIT_CYCLES - 2) and not send_i;
      timer <= timer + 1;
      if send_i = '1' or due = '1' then
        timer <= (others => '0');
      end if;

      if send_i = '1' then
        bits   <= data_i & '0';
        passed <= (others => '0');
      elsif due = '1' then
        bits   <= '1' & bits(8 downto 1);
        passed <= passed(8 downto 0) & '1';
      end if;
    end if;
  end process shift;

  ready_o <= passed(9);
  tick_o  <= due;
  line_o  <= bits(0);

end architecture rtl;
