-- SPDX-License-Identifier: Apache-2.0
-- Shares the line to the host. The observer's bytes go first, then a loader's, and when there has
-- been nothing to send for a while, a status.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity serial_mixer is
  generic (
    BIT_CYCLES  : positive;
    WITH_LOADER : boolean
  );
  port (
    clk_i        : in    std_ulogic;
    rst_i        : in    std_ulogic;
    data_i       : in    octet_t;
    valid_i      : in    std_ulogic;
    ready_o      : out   std_ulogic;
    side_data_i  : in    std_ulogic_vector(8 downto 0); -- The top bit: part of the ending.
    side_valid_i : in    std_ulogic;
    side_ready_o : out   std_ulogic;
    busy_i       : in    std_ulogic;                    -- Holds the status back.
    status_i     : in    std_ulogic_vector(STATUS_DIGITS * OPERAND_BITS - 1 downto 0);
    line_o       : out   std_ulogic
  );
end entity serial_mixer;

architecture rtl of serial_mixer is

  constant QUIET_BITS : positive := bits_for(QUIET_BIT_TIMES, 1);

  signal free   : std_ulogic;
  signal tick   : std_ulogic;
  signal turn   : std_ulogic                    := '0'; -- The next byte is chosen now.
  signal fresh  : std_ulogic                    := '0'; -- It may be the first of a message.
  signal send   : std_ulogic                    := '0';
  signal chosen : octet_t                       := x"00";
  signal quiet  : unsigned(QUIET_BITS downto 0) := (others => '0');

  -- What is left of a message.
  signal streamed : std_ulogic                                    := '0';
  signal doubling : std_ulogic                                    := '0';
  signal digit    : std_ulogic_vector(STATUS_DIGITS - 1 downto 0) := (others => '0');
  signal side     : std_ulogic_vector(1 downto 0)                 := "00";
  signal carried  : std_ulogic_vector(side_data_i'range)          := (others => '0');
  signal aside    : std_ulogic;
  signal beat     : std_ulogic;

begin

  aside <= fresh and side_valid_i and not valid_i and to_logic(WITH_LOADER);
  beat  <= fresh and quiet(QUIET_BITS) and not (valid_i or aside);

  choose : process (clk_i) is
    variable octets : octet_t;
  begin
    if rising_edge(clk_i) then
      turn  <= free and not (turn or send);
      fresh <= free and not (turn or send or doubling or (or digit) or (or side));
      send  <= (turn and not fresh) or (fresh and valid_i) or aside or beat;

      octets := (data_i and (fresh and valid_i)) or
                (octet(ESCAPE) and (doubling or (fresh and not valid_i))) or
                ((octet(ESCAPE_CONSOLE) or ("0000000" & carried(8))) and side(0)) or
                (carried(7 downto 0) and side(1));
      for n in digit'range loop
        octets := octets or ('0' & (status_i(7 * n + 6 downto 7 * n) and digit(n)));
      end loop;
      chosen <= octets;

      streamed <= fresh and valid_i;
      doubling <= (doubling and not turn) or (streamed and to_logic(chosen = octet(ESCAPE)));
      if turn = '1' then
        digit <= digit(digit'high - 1 downto 0) & beat;
        side  <= (side(0) & aside) and to_logic(WITH_LOADER);
      end if;
      if fresh = '1' then
        carried <= side_data_i;
      end if;

      if tick = '1' then
        quiet <= quiet + 1;
      end if;
      if send = '1' or busy_i = '1' then
        quiet <= (others => '0');
      end if;

      if rst_i = '1' then
        turn <= '0';
        send <= '0';
      end if;
    end if;
  end process choose;

  transmitter : entity work.uart_transmitter
    generic map (
      BIT_CYCLES => BIT_CYCLES
    )
    port map (
      clk_i   => clk_i,
      data_i  => chosen,
      send_i  => send,
      ready_o => free,
      tick_o  => tick,
      line_o  => line_o
    );

  ready_o      <= fresh;
  side_ready_o <= aside;

end architecture rtl;
