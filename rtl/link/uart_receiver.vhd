-- SPDX-License-Identifier: Apache-2.0
-- Receives bytes of 8 data bits, no parity and a stop bit, sampling the middle of each bit.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_pkg.all;

entity uart_receiver is
  generic (
    BIT_CYCLES : positive
  );
  port (
    clk_i     : in    std_ulogic;
    rst_i     : in    std_ulogic;
    line_i    : in    std_ulogic;
    data_o    : out   octet_t;    -- It holds until the next byte's first data bit.
    shifted_o : out   std_ulogic; -- A data bit has just entered data_o, at the top.
    valid_o   : out   std_ulogic; -- A byte has ended in a stop bit.
    broken_o  : out   std_ulogic  -- One has ended without.
  );
end entity uart_receiver;

architecture rtl of uart_receiver is

  signal level  : std_ulogic_vector(0 downto 0);
  signal last   : std_ulogic                                     := '0';
  signal timer  : unsigned(bits_for(BIT_CYCLES, 1) - 1 downto 0) := (others => '0');
  signal middle : std_ulogic                                     := '0';
  signal busy   : std_ulogic                                     := '0';
  signal passed : std_ulogic_vector(8 downto 0)                  := (others => '0'); -- A 1 a bit.
  signal data   : octet_t                                        := x"00";

begin

  crossing : entity work.observer_synchroniser
    generic map (
      BITS => 1
    )
    port map (
      clk_i   => clk_i,
      rst_i   => '0',
      level_i => (0 => line_i),
      level_o => level
    );

  sample : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      last      <= level(0);
      middle    <= busy and to_logic(timer = BIT_CYCLES / 2 - 2);
      shifted_o <= middle and passed(0) and not passed(8);
      valid_o   <= middle and passed(8) and level(0);
      broken_o  <= middle and passed(8) and not level(0);
      timer     <= timer + 1;
      if busy = '0' or timer = BIT_CYCLES - 1 then
        timer <= (others => '0');
      end if;

      if busy = '0' then
        busy   <= last and not level(0);
        passed <= (others => '0');
      elsif middle = '1' then
        passed <= passed(7 downto 0) & '1';
        -- A start bit that has gone by its middle was a glitch.
        busy <= not passed(8) and (passed(0) or not level(0));
      end if;
      if middle = '1' and passed(0) = '1' and passed(8) = '0' then
        data <= level(0) & data(7 downto 1);
      end if;

      if rst_i = '1' then
        busy <= '0';
      end if;
    end if;
  end process sample;

  data_o <= data;

end architecture rtl;
