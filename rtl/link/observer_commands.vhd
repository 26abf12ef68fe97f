-- SPDX-License-Identifier: Apache-2.0
-- Obeys the host. A command is one byte that follows its operand, so none can be left half done.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_commands is
  generic (
    MONITORS        : natural := 0;
    WITH_SLAVE      : boolean := false;
    INDEX_BITS      : positive;
    RANGES          : natural;
    BUFFER_BITS     : positive;
    MARKED_JUMPS    : boolean;
    WITH_RETIRE_TAP : boolean;
    RETIRE_PC_ONLY  : boolean
  );
  port (
    clk_i      : in    std_ulogic;
    rst_i      : in    std_ulogic;
    rx_data_i  : in    octet_t;
    rx_valid_i : in    std_ulogic;
    rx_ready_o : out   std_ulogic;
    tx_data_o  : out   octet_t;
    tx_valid_o : out   std_ulogic;
    tx_ready_i : in    std_ulogic;
    setting_o  : out   setting_t;
    running_i  : in    std_ulogic; -- In the SoC clock's domain.
    run_o      : out   std_ulogic;
    halt_o     : out   std_ulogic;
    idle_o     : out   std_ulogic
  );
end entity observer_commands;

architecture rtl of observer_commands is

  subtype index_field_t is natural range operand_t'high - 1 downto operand_t'high - INDEX_BITS;

  constant LAST_INDEX : std_ulogic_vector(INDEX_BITS - 1 downto 0) := (others => '1');

  type answer_t is array (0 to ANSWER_BYTES - 1) of octet_t;

  function identity return answer_t is
    constant NAME   : string   := "Bystander";
    variable fields : answer_t := (others => x"00");
  begin
    for n in NAME'range loop
      fields(n - 1) := octet(character'pos(NAME(n)));
    end loop;
    fields(ANSWER_VERSION)       := octet(VERSION);
    fields(ANSWER_INDEX_BITS)    := octet(INDEX_BITS);
    fields(ANSWER_RANGES)        := octet(RANGES);
    fields(ANSWER_BUFFER_BITS)   := octet(BUFFER_BITS);
    fields(ANSWER_RETIRE_TAP)(0) := to_logic(WITH_RETIRE_TAP);
    fields(ANSWER_MARKED)(0)     := to_logic(MARKED_JUMPS);
    fields(ANSWER_MARKED)(1)     := to_logic(WITH_SLAVE);
    fields(ANSWER_PC_ONLY) := octet(2 * MONITORS);
    fields(ANSWER_PC_ONLY)(0)    := to_logic(RETIRE_PC_ONLY);
    return fields;
  end function identity;

  constant ANSWER : answer_t := identity;

  signal operand    : operand_t;
  signal command    : octet_t              := x"00"; -- Taken in the last cycle, or below 0x80.
  signal clearing   : std_ulogic           := '0';
  signal answering  : std_ulogic           := '0';
  signal abandoning : std_ulogic           := '0';
  signal position   : unsigned(3 downto 0) := (others => '0');
  signal starting   : std_ulogic           := '0';
  signal run        : std_ulogic           := '0';
  signal halt       : std_ulogic           := '0';
  signal running    : std_ulogic_vector(0 downto 0);
  signal ready      : std_ulogic;

begin

  crossing : entity work.observer_synchroniser
    generic map (
      BITS => 1
    )
    port map (
      clk_i   => clk_i,
      rst_i   => '0',
      level_i => (0 => running_i),
      level_o => running
    );

  ready <= not (command(7) or clearing or abandoning or answering or rst_i);

  receive : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      command <= x"00";
      if rx_valid_i = '1' and ready = '1' then
        command <= rx_data_i;
        if rx_data_i(7) = '0' then
          operand <= operand(operand'high - OPERAND_BITS downto 0) & rx_data_i(6 downto 0);
        end if;
      end if;

      if command = octet(COMMAND_CLEAR) then
        operand(index_field_t) <= (others => '0');
        operand(flags_t'range) <= (others => '0');
        clearing               <= '1';
      elsif clearing = '1' then
        operand(index_field_t) <= std_ulogic_vector(unsigned(operand(index_field_t)) + 1);
        clearing               <= to_logic(operand(index_field_t) /= LAST_INDEX);
      end if;

      if rst_i = '1' then
        clearing <= '0';
      end if;
    end if;
  end process receive;

  obey : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      -- The stream has a cycle to fall silent before the answer.
      abandoning <= to_logic(command = octet(COMMAND_IDENTIFY));
      if abandoning = '1' then
        answering <= '1';
      elsif answering = '1' and tx_ready_i = '1' then
        position  <= position + 1;
        answering <= to_logic(position /= ANSWER_BYTES - 1);
      end if;

      -- The SoC's side must have forgotten the last capture, however slow its clock is.
      starting <= starting or to_logic(command = octet(COMMAND_START));
      run      <= run or (starting and not running(0));
      halt     <= halt or to_logic(command = octet(COMMAND_STOP));
      if command = octet(COMMAND_IDENTIFY) or command = octet(COMMAND_CLEAR) or rst_i = '1' then
        starting <= '0';
        run      <= '0';
        halt     <= '0';
      end if;

      if rst_i = '1' then
        abandoning <= '0';
        answering  <= '0';
        position   <= (others => '0');
      end if;
    end if;
  end process obey;

  setting_o.operand        <= operand;
  setting_o.number         <= command(5 downto 0);
  setting_o.write_register <= to_logic(command(7 downto 6) = octet(COMMAND_REGISTER)(7 downto 6));
  setting_o.write_slot     <= to_logic(command = octet(COMMAND_SLOT));
  setting_o.clear_slots    <= clearing;

  rx_ready_o <= ready;
  tx_data_o  <= ANSWER(to_integer(position));
  tx_valid_o <= answering;
  run_o      <= run;
  halt_o     <= halt;
  idle_o     <= ready and (run or running(0) or not starting);

end architecture rtl;
