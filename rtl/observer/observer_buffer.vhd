-- SPDX-License-Identifier: Apache-2.0
-- Carries records from the SoC's clock to the link's. An entry holds what the channels found in
-- one cycle, and gives up the bus's record first and the core's last.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;

entity observer_buffer is
  generic (
    ADDRESS_BITS    : positive;
    WITH_WRITE_LANE : boolean := false;
    WITH_CORE_LANE  : boolean;
    WITH_CORE_CYCLE : boolean := true -- If not, its record bears the bus's cycle, as a write does.
  );
  port (
    clk_i           : in    std_ulogic;
    rst_i           : in    std_ulogic;
    push_i          : in    std_ulogic;
    bus_kind_i      : in    kind_t;
    bus_address_i   : in    word_t;
    bus_detail_i    : in    detail_t;
    bus_value_i     : in    word_t;
    bus_cycle_i     : in    cycle_t;
    write_kind_i    : in    kind_t := KIND_NONE;
    write_address_i : in    word_t := (others => '0');
    write_detail_i  : in    detail_t := (others => '0');
    write_value_i   : in    word_t := (others => '0');
    core_kind_i     : in    kind_t;
    core_address_i  : in    word_t;
    core_detail_i   : in    detail_t;
    core_value_i    : in    word_t;
    core_cycle_i    : in    cycle_t;
    full_o          : out   std_ulogic;
    roomy_o         : out   std_ulogic;
    link_clk_i      : in    std_ulogic;
    link_rst_i      : in    std_ulogic;
    valid_o         : out   std_ulogic;
    ready_i         : in    std_ulogic;
    kind_o          : out   kind_t;
    address_o       : out   word_t;
    detail_o        : out   detail_t;
    value_o         : out   word_t;
    cycle_o         : out   cycle_t;
    hold_o          : out   std_ulogic;
    empty_o         : out   std_ulogic
  );
end entity observer_buffer;

architecture rtl of observer_buffer is

  signal tail         : std_ulogic_vector(ADDRESS_BITS - 1 downto 0);
  signal read_address : std_ulogic_vector(ADDRESS_BITS - 1 downto 0);
  signal filled       : std_ulogic;
  signal pop          : std_ulogic;
  signal valid        : std_ulogic := '0';
  signal bus_taken    : std_ulogic := '0';
  signal from_bus     : boolean;
  signal write_taken  : std_ulogic := '0';
  signal write_waits  : boolean;
  signal from_write   : boolean;
  signal entry_done   : std_ulogic;

  signal bus_kind    : kind_t;
  signal bus_address : word_t;
  signal bus_detail  : detail_t;
  signal bus_value   : word_t;
  signal bus_cycle   : cycle_t;

  signal write_kind    : kind_t;
  signal write_address : word_t;
  signal write_detail  : detail_t;
  signal write_value   : word_t;

  signal core_kind    : kind_t;
  signal core_address : word_t;
  signal core_detail  : detail_t;
  signal core_value   : word_t;
  signal core_cycle   : cycle_t;

begin

  positions : entity work.observer_pointers
    generic map (
      ADDRESS_BITS => ADDRESS_BITS
    )
    port map (
      clk_i           => clk_i,
      rst_i           => rst_i,
      push_i          => push_i,
      write_address_o => tail,
      full_o          => full_o,
      roomy_o         => roomy_o,
      link_clk_i      => link_clk_i,
      link_rst_i      => link_rst_i,
      pop_i           => pop,
      read_address_o  => read_address,
      filled_o        => filled,
      hold_o          => hold_o,
      empty_o         => empty_o
    );

  bus_lane : entity work.observer_lane
    generic map (
      ADDRESS_BITS => ADDRESS_BITS
    )
    port map (
      clk_i           => clk_i,
      push_i          => push_i,
      write_address_i => tail,
      kind_i          => bus_kind_i,
      address_i       => bus_address_i,
      detail_i        => bus_detail_i,
      value_i         => bus_value_i,
      cycle_i         => bus_cycle_i,
      link_clk_i      => link_clk_i,
      pop_i           => pop,
      read_address_i  => read_address,
      kind_o          => bus_kind,
      address_o       => bus_address,
      detail_o        => bus_detail,
      value_o         => bus_value,
      cycle_o         => bus_cycle
    );

  writes : if WITH_WRITE_LANE generate

    write_lane : entity work.observer_lane
      generic map (
        ADDRESS_BITS => ADDRESS_BITS
      )
      port map (
        clk_i           => clk_i,
        push_i          => push_i,
        write_address_i => tail,
        kind_i          => write_kind_i,
        address_i       => write_address_i,
        detail_i        => write_detail_i,
        value_i         => write_value_i,
        cycle_i         => (others => '0'),
        link_clk_i      => link_clk_i,
        pop_i           => pop,
        read_address_i  => read_address,
        kind_o          => write_kind,
        address_o       => write_address,
        detail_o        => write_detail,
        value_o         => write_value,
        cycle_o         => open
      );

  else generate
    write_kind    <= KIND_NONE;
    write_address <= bus_address;
    write_detail  <= bus_detail;
    write_value   <= bus_value;
  end generate writes;

  second : if WITH_CORE_LANE generate

    core_lane : entity work.observer_lane
      generic map (
        ADDRESS_BITS => ADDRESS_BITS
      )
      port map (
        clk_i           => clk_i,
        push_i          => push_i,
        write_address_i => tail,
        kind_i          => core_kind_i,
        address_i       => core_address_i,
        detail_i        => core_detail_i,
        value_i         => core_value_i,
        cycle_i         => core_cycle_i,
        link_clk_i      => link_clk_i,
        pop_i           => pop,
        read_address_i  => read_address,
        kind_o          => core_kind,
        address_o       => core_address,
        detail_o        => core_detail,
        value_o         => core_value,
        cycle_o         => core_cycle
      );

  else generate
    core_kind    <= KIND_NONE;
    core_address <= bus_address;
    core_detail  <= bus_detail;
    core_value   <= bus_value;
    core_cycle   <= bus_cycle;
  end generate second;

  from_bus    <= not (WITH_WRITE_LANE or WITH_CORE_LANE) or
                 (bus_kind /= KIND_NONE and bus_taken = '0');
  write_waits <= write_kind /= KIND_NONE and write_taken = '0';
  from_write  <= write_waits and not from_bus;
  entry_done  <= ready_i and to_logic(not (from_bus and write_waits) and
                                      (not (from_bus or write_waits) or core_kind = KIND_NONE));
  pop         <= filled and (entry_done or not valid);

  advance : process (link_clk_i) is
  begin
    if rising_edge(link_clk_i) then
      valid       <= pop or (valid and not entry_done);
      bus_taken   <= valid and (bus_taken or ready_i) and not entry_done;
      write_taken <= valid and (write_taken or (ready_i and to_logic(from_write))) and
                     not entry_done;

      if link_rst_i = '1' then
        valid       <= '0';
        bus_taken   <= '0';
        write_taken <= '0';
      end if;
    end if;
  end process advance;

  valid_o   <= valid;
  kind_o    <= bus_kind when from_bus else
               write_kind when from_write else
               core_kind;
  address_o <= bus_address when from_bus else
               write_address when from_write else
               core_address;
  detail_o  <= bus_detail when from_bus else
               write_detail when from_write else
               core_detail;
  value_o   <= bus_value when from_bus else
               write_value when from_write else
               core_value;
  cycle_o   <= bus_cycle when from_bus or from_write or not WITH_CORE_CYCLE else
               core_cycle;

end architecture rtl;
