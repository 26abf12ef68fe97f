-- SPDX-License-Identifier: Apache-2.0
-- Joins an observer's byte link to a UART's two pins, and adds what a real cable needs: a check sum
-- of all that the host sent, a sign of life, and an exact end. docs/boards.md gives the protocol.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity serial_link is
  generic (
    BIT_CYCLES  : positive range 8 to 2 ** 20; -- Of link_clk_i.
    WITH_LOADER : boolean := false
  );
  port (
    link_clk_i : in    std_ulogic;
    link_rst_i : in    std_ulogic;
    uart_rx_i  : in    std_ulogic;
    uart_tx_o  : out   std_ulogic;
    -- In the SoC clock's domain. The observer's stop_i comes from stop_o.
    clk_i        : in    std_ulogic;
    target_rst_i : in    std_ulogic;
    stop_i       : in    std_ulogic;
    stop_o       : out   std_ulogic;
    -- To and from the observer's ports of these names.
    rx_data_o  : out   octet_t;
    rx_valid_o : out   std_ulogic;
    rx_ready_i : in    std_ulogic;
    tx_data_i  : in    octet_t;
    tx_valid_i : in    std_ulogic;
    tx_ready_o : out   std_ulogic;
    -- For a loader, which also hears rx_data_o and rx_valid_o.
    operand_o    : out   word_t;
    busy_i       : in    std_ulogic                    := '0';
    refused_i    : in    std_ulogic                    := '0';
    side_data_i  : in    std_ulogic_vector(8 downto 0) := (others => '0');
    side_valid_i : in    std_ulogic                    := '0';
    side_ready_o : out   std_ulogic
  );
end entity serial_link;

architecture rtl of serial_link is

  constant POLYNOMIAL : word_t := x"EDB88320";

  signal data     : octet_t;
  signal shifted  : std_ulogic;
  signal arrived  : std_ulogic;
  signal greeting : std_ulogic := '0'; -- IDENTIFY has come.
  signal passing  : std_ulogic := '0';
  signal started  : std_ulogic := '0';
  signal halted   : std_ulogic := '0';
  signal overrun  : std_ulogic := '0';
  signal broken   : std_ulogic;
  signal busy     : std_ulogic;
  signal crc      : word_t;

  signal operand : std_ulogic_vector(LIMIT_BITS - 1 downto 0) := (others => '0');
  signal halt    : std_ulogic_vector(0 downto 0);
  signal ending  : std_ulogic_vector(1 downto 0);
  signal ended   : std_ulogic_vector(1 downto 0);
  signal flags   : std_ulogic_vector(OPERAND_BITS - 1 downto 0);
  signal status  : std_ulogic_vector(STATUS_DIGITS * OPERAND_BITS - 1 downto 0);

begin

  receiver : entity work.uart_receiver
    generic map (
      BIT_CYCLES => BIT_CYCLES
    )
    port map (
      clk_i     => link_clk_i,
      rst_i     => link_rst_i,
      line_i    => uart_rx_i,
      data_o    => data,
      shifted_o => shifted,
      valid_o   => arrived,
      broken_o  => broken
    );

  busy <= busy_i or not rx_ready_i;

  -- During a capture only IDENTIFY and STOP are heard, so noise cannot change the configuration.
  guard : process (link_clk_i) is
  begin
    if rising_edge(link_clk_i) then
      greeting <= arrived and to_logic(data = octet(COMMAND_IDENTIFY));
      passing  <= arrived and not started;
      started  <= started or (passing and to_logic(data = octet(COMMAND_START)));
      halted   <= halted or (arrived and to_logic(data = octet(COMMAND_STOP)));
      overrun  <= overrun or (passing and busy) or (broken and not started);
      if passing = '1' and data(7) = '0' then
        operand <= operand(operand'high - OPERAND_BITS downto 0) & data(6 downto 0);
      end if;
      if shifted = '1' and started = '0' then
        crc <= ('0' & crc(31 downto 1)) xor (POLYNOMIAL and (crc(0) xor data(7)));
      end if;

      if (greeting = '1' and rx_ready_i = '1') or link_rst_i = '1' then
        started <= '0';
        halted  <= '0';
        overrun <= '0';
        crc     <= (others => '1');
      end if;
    end if;
  end process guard;

  to_soc : entity work.observer_synchroniser
    generic map (
      BITS => 1
    )
    port map (
      clk_i   => clk_i,
      rst_i   => '0',
      level_i => (0 => halted),
      level_o => halt
    );

  limit : entity work.serial_limit
    port map (
      clk_i     => clk_i,
      rst_i     => target_rst_i,
      last_i    => operand,
      stop_i    => stop_i,
      halt_i    => halt(0),
      stop_o    => stop_o,
      limited_o => ending(1),
      over_o    => ending(0)
    );

  from_soc : entity work.observer_synchroniser
    generic map (
      BITS => 2
    )
    port map (
      clk_i   => link_clk_i,
      rst_i   => '0',
      level_i => ending,
      level_o => ended
    );

  flags(STATUS_STARTED) <= started;
  flags(STATUS_OVER)    <= ended(0);
  flags(STATUS_LIMITED) <= ended(1);
  flags(STATUS_HALTED)  <= halted;
  flags(STATUS_OVERRUN) <= overrun;
  flags(STATUS_LOADER)  <= to_logic(WITH_LOADER);
  flags(STATUS_REFUSED) <= refused_i;
  status                <= "000" & crc & flags;

  mixer : entity work.serial_mixer
    generic map (
      BIT_CYCLES  => BIT_CYCLES,
      WITH_LOADER => WITH_LOADER
    )
    port map (
      clk_i        => link_clk_i,
      rst_i        => link_rst_i,
      data_i       => tx_data_i,
      valid_i      => tx_valid_i,
      ready_o      => tx_ready_o,
      side_data_i  => side_data_i,
      side_valid_i => side_valid_i,
      side_ready_o => side_ready_o,
      busy_i       => busy,
      status_i     => status,
      line_o       => uart_tx_o
    );

  rx_data_o  <= data;
  rx_valid_o <= passing or greeting;
  operand_o  <= operand(word_t'range);

end architecture rtl;
