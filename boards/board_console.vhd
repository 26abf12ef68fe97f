-- SPDX-License-Identifier: Apache-2.0
-- Queues the firmware's output for the host, and follows it with the way that the run ended and a
-- CRC-32 of both. The firmware never waits for it, so its timing is that of the simulators.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.observer_format_pkg.all;
  use work.soc_pkg.all;

entity board_console is
  generic (
    QUEUE_BITS : positive
  );
  port (
    clk_i        : in    std_ulogic;
    rst_i        : in    std_ulogic;
    stop_i       : in    std_ulogic; -- This cycle is not part of the run.
    text_valid_i : in    std_ulogic;
    text_i       : in    std_ulogic_vector(7 downto 0);
    finished_i   : in    std_ulogic;
    exit_code_i  : in    std_ulogic_vector(15 downto 0);
    trapped_i    : in    std_ulogic;
    trap_cause_i : in    std_ulogic_vector(31 downto 0);
    trap_pc_i    : in    std_ulogic_vector(31 downto 0);
    trap_value_i : in    std_ulogic_vector(31 downto 0);
    ended_o      : out   std_ulogic; -- The firmware has ended.
    data_o       : out   std_ulogic_vector(8 downto 0);
    valid_o      : out   std_ulogic;
    ready_i      : in    std_ulogic  -- At most once in 12 cycles.
  );
end entity board_console;

architecture rtl of board_console is

  constant POLYNOMIAL : std_ulogic_vector(31 downto 0) := x"EDB88320";

  signal written  : unsigned(QUEUE_BITS downto 0) := (others => '0');
  signal taken    : unsigned(QUEUE_BITS downto 0) := (others => '0');
  signal waiting  : boolean                       := false;
  signal stopped  : std_ulogic_vector(1 downto 0) := "00";
  signal flags    : byte_t                        := x"00";
  signal position : unsigned(4 downto 0)          := (others => '0');
  signal crc      : word_t                        := ZERO;
  signal summed   : byte_t                        := x"00"; -- What the CRC has yet to take,
  signal left     : byte_t                        := x"00"; -- with a 1 for each of its bits.
  signal printing : boolean;
  signal pushing  : boolean;
  signal head     : byte_t;
  signal ending   : unsigned(8 * ENDING_BYTES - 1 downto 0);
  signal offer    : byte_t;

begin

  printing <= text_valid_i = '1' and stop_i = '0';
  pushing  <= printing and written - taken < 2 ** QUEUE_BITS;

  queue : entity work.soc_ram
    generic map (
      ADDRESS_BITS => QUEUE_BITS,
      DATA_BITS    => 8
    )
    port map (
      clk_i           => clk_i,
      write_i         => pushing,
      write_address_i => written(QUEUE_BITS - 1 downto 0),
      data_i          => unsigned(text_i),
      read_i          => true,
      read_address_i  => taken(QUEUE_BITS - 1 downto 0),
      data_o          => head
    );

  ending(7 downto 0)                                       <= flags;
  ending(8 * ENDING_CAUSE - 1 downto 8 * ENDING_EXIT_CODE) <= unsigned(exit_code_i);
  ending(8 * ENDING_CAUSE + 31 downto 8 * ENDING_CAUSE)    <= unsigned(trap_cause_i);
  ending(8 * ENDING_PC + 31 downto 8 * ENDING_PC)          <= unsigned(trap_pc_i);
  ending(8 * ENDING_VALUE + 31 downto 8 * ENDING_VALUE)    <= unsigned(trap_value_i);
  ending(8 * ENDING_CHECK + 31 downto 8 * ENDING_CHECK)    <= not crc;

  pick : process (all) is
  begin
    offer <= head;
    for n in 0 to ENDING_BYTES - 1 loop
      if position = n and not waiting then
        offer <= ending(8 * n + 7 downto 8 * n);
      end if;
    end loop;
  end process pick;

  advance : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      waiting <= written /= taken;
      stopped <= stopped(0) & stop_i;
      if pushing then
        written <= written + 1;
      elsif printing then
        flags(ENDING_OVERFLOW) <= '1';
      end if;
      if stop_i = '0' then
        flags(ENDING_EXITED)  <= finished_i;
        flags(ENDING_TRAPPED) <= trapped_i;
      end if;

      summed <= shift_right(summed, 1);
      left   <= shift_right(left, 1);
      if left(0) = '1' then
        crc <= shift_right(crc, 1) xor unsigned(POLYNOMIAL and (crc(0) xor summed(0)));
      end if;
      if ready_i = '1' then
        summed <= offer;
        left   <= (others => to_logic(position < ENDING_CHECK));
        if waiting then
          taken <= taken + 1;
        else
          position <= position + 1;
        end if;
      end if;

      if rst_i = '1' then
        written  <= (others => '0');
        taken    <= (others => '0');
        waiting  <= false;
        stopped  <= "00";
        flags    <= x"00";
        position <= (others => '0');
        left     <= x"00";
        crc      <= (others => '1');
      end if;
    end if;
  end process advance;

  ended_o <= flags(ENDING_EXITED) or flags(ENDING_TRAPPED);
  data_o  <= to_logic(not waiting) & std_ulogic_vector(offer);
  valid_o <= to_logic(waiting or (stopped(1) = '1' and position < ENDING_BYTES));

end architecture rtl;
