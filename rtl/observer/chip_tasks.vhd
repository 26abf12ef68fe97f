-- SPDX-License-Identifier: Apache-2.0
-- Numbers a kernel's tasks, by the values of its pointer to the current one. A search takes a cycle
-- for each task, which is less than a kernel needs to exchange the registers.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_tasks is
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic;
    request_i : in    chip_access_t;
    priming_i : in    std_ulogic; -- A read tells which task is running.
    kind_i    : in    kind_t;
    address_i : in    word_t;
    lanes_i   : in    std_ulogic_vector(3 downto 0);
    value_i   : in    word_t;
    chosen_o  : out   chip_task_t;
    busy_o    : out   std_ulogic; -- The kernel has just chosen, and chosen_o is not ready.
    joined_o  : out   std_ulogic; -- Tasks may have run before the monitors began.
    lost_o    : out   std_ulogic
  );
end entity chip_tasks;

architecture rtl of chip_tasks is

  subtype count_t is unsigned(CHIP_TASK_BITS downto 0);

  signal word      : std_ulogic_vector(31 downto 2) := (others => '0');
  signal follows   : std_ulogic := '0';
  signal telling   : std_ulogic;
  signal wanted    : word_t := (others => '0');
  signal known     : word_t;
  signal count     : count_t := (others => '0');
  signal position  : count_t := (others => '0'); -- `known` is the task before this one.
  signal searching : std_ulogic := '0';
  signal searched  : std_ulogic := '0';
  signal found     : std_ulogic;
  signal adding    : std_ulogic;
  signal chosen    : chip_task_t := (others => '0');
  signal joined    : std_ulogic := '0';
  signal lost      : std_ulogic := '0';

begin

  telling <= follows and to_logic(address_i(word'range) = word and
                                  (kind_i = KIND_WRITE or
                                    (kind_i = KIND_READ and priming_i = '1')));
  found   <= to_logic(position /= 0 and known = wanted);
  adding  <= searching and not found and to_logic(position = count);

  search : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      searched <= searching;
      if searching = '1' then
        position  <= position + 1;
        searching <= not (found or adding);
        if found = '1' then
          chosen <= position(chosen'range) - 1;
        elsif adding = '1' then
          chosen <= count(chosen'range);
          count  <= count + 1;
          lost   <= lost or count(count'high);
        end if;
      end if;
      if telling = '1' and lanes_i /= "1111" then
        lost <= '1';
      elsif telling = '1' and value_i /= x"00000000" then
        wanted    <= value_i;
        position  <= (others => '0');
        searching <= '1';
        if priming_i = '1' then
          count  <= (others => '0');
          joined <= '1';
        end if;
      end if;

      -- What runs first is task 0. Unless the kernel adopts it, its pointer is null.
      if stores(request_i, CHIP_TASK) then
        word    <= request_i.data(word'range);
        follows <= '1';
        count   <= (0 => not request_i.data(CHIP_TASK_ADOPTS), others => '0');
      end if;
      if clear_i = '1' then
        follows   <= '0';
        wanted    <= (others => '0');
        count     <= (others => '0');
        searching <= '0';
        chosen    <= (others => '0');
        joined    <= '0';
        lost      <= '0';
      end if;
    end if;
  end process search;

  pointers : entity work.observer_ram
    generic map (
      ADDRESS_BITS => CHIP_TASK_BITS,
      DATA_BITS    => 32
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => adding or clear_i,
      write_address_i => std_ulogic_vector(count(chosen'range)),
      data_i          => wanted,
      read_clk_i      => clk_i,
      read_i          => searching,
      read_address_i  => std_ulogic_vector(position(chosen'range)),
      data_o          => known
    );

  chosen_o <= chosen;
  busy_o   <= searching or searched;
  joined_o <= joined;
  lost_o   <= lost;

end architecture rtl;
