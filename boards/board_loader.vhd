-- SPDX-License-Identifier: Apache-2.0
-- Lets the host fill the reference SoC's RAM and choose its settings while it is in reset.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.observer_format_pkg.all;
  use work.soc_pkg.all;

entity board_loader is
  generic (
    RAM_ADDRESS_BITS : positive;
    CLOCK_HZ         : positive
  );
  port (
    clk_i           : in    std_ulogic;
    command_i       : in    std_ulogic_vector(7 downto 0);
    valid_i         : in    std_ulogic;
    operand_i       : in    std_ulogic_vector(31 downto 0);
    busy_o          : out   std_ulogic;
    refused_o       : out   std_ulogic; -- The host has another board in mind.
    write_o         : out   std_ulogic;
    address_o       : out   std_ulogic_vector(RAM_ADDRESS_BITS - 3 downto 0);
    data_o          : out   std_ulogic_vector(31 downto 0);
    boot_address_o  : out   std_ulogic_vector(31 downto 0);
    pipeline_o      : out   std_ulogic;
    cache_o         : out   std_ulogic;
    cache_seed_o    : out   std_ulogic_vector(31 downto 0);
    wait_states_o   : out   std_ulogic_vector(7 downto 0);
    interrupts_hz_o : out   std_ulogic_vector(31 downto 0)
  );
end entity board_loader;

architecture rtl of board_loader is

  signal command : byte_t     := x"00";
  signal address : word_t     := ZERO;
  signal erasing : boolean    := false;
  signal refused : std_ulogic := '0';
  signal in_ram  : boolean;

begin

  in_ram <= within(address, RAM_BASE, RAM_ADDRESS_BITS);

  obey : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      command <= unsigned(command_i and valid_i);
      if erasing or command = COMMAND_LOAD_WORD then
        address <= address + 4;
      end if;
      erasing <= erasing and in_ram;

      if command = COMMAND_LOAD_ERASE then
        erasing         <= true;
        address         <= RAM_BASE;
        refused         <= to_logic(unsigned(operand_i) /= CLOCK_HZ);
        pipeline_o      <= '1';
        cache_o         <= '0';
        cache_seed_o    <= (others => '0');
        wait_states_o   <= (others => '0');
        interrupts_hz_o <= (others => '0');
      elsif command = COMMAND_LOAD_ADDRESS then
        address <= unsigned(operand_i);
      elsif command = COMMAND_LOAD_ENTRY then
        boot_address_o <= operand_i;
      elsif command = COMMAND_LOAD_WORD and not in_ram then
        if address = CONTROL_BASE + PIPELINE_OFFSET then
          pipeline_o <= operand_i(0);
        elsif address = CONTROL_BASE + CACHE_OFFSET then
          cache_o <= operand_i(0);
        elsif address = CONTROL_BASE + CACHE_SEED_OFFSET then
          cache_seed_o <= operand_i;
        elsif address = CONTROL_BASE + WAIT_STATES_OFFSET then
          wait_states_o <= operand_i(7 downto 0);
        elsif address = CONTROL_BASE + INTERRUPTS_OFFSET then
          interrupts_hz_o <= operand_i;
        else
          refused <= '1';
        end if;
      end if;
    end if;
  end process obey;

  busy_o    <= to_logic(erasing);
  refused_o <= refused;
  write_o   <= to_logic(in_ram and (erasing or command = COMMAND_LOAD_WORD));
  address_o <= std_ulogic_vector(address(RAM_ADDRESS_BITS - 1 downto 2));
  data_o    <= operand_i and to_logic(not erasing);

end architecture rtl;
