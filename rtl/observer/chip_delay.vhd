-- SPDX-License-Identifier: Apache-2.0
-- Shows the monitors' events again CHIP_PATIENCE cycles later, with each trap in its own cycle.
--
-- On the retire tap a trap bears the time of the last retirement, and shows only with the next.
-- Until then no one can tell whose time is passing.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_delay is
  generic (
    EVENTS : positive;
    LINES  : positive
  );
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic; -- Lasts for 256 cycles, none of them live.
    moment_i  : in    chip_moment_t;
    retired_i : in    std_ulogic; -- An instruction retired in this cycle, or the core was busy.
    events_i  : in    std_ulogic_vector(EVENTS - 1 downto 0);
    trapped_i : in    std_ulogic;
    lines_i   : in    std_ulogic_vector(LINES - 1 downto 0);  -- What the trap raises.
    moment_o  : out   chip_moment_t;
    events_o  : out   std_ulogic_vector(EVENTS - 1 downto 0);
    lines_o   : out   std_ulogic_vector(LINES - 1 downto 0);
    unsure_o  : out   std_ulogic; -- A trap may yet turn out to precede what is shown.
    tardy_o   : out   std_ulogic  -- This trap's cycle has been shown already.
  );
end entity chip_delay;

architecture rtl of chip_delay is

  subtype owner_field_t is natural range EVENTS + chip_owner_t'high downto EVENTS;

  constant IS_RETIRED : natural := owner_field_t'high + 1;
  constant IS_LIVE    : natural := owner_field_t'high + 2;

  signal newest  : unsigned(octet_t'range) := (others => '0');
  signal oldest  : unsigned(octet_t'range);
  signal last    : unsigned(octet_t'range) := (others => '0'); -- The last retirement's slot.
  signal slot    : unsigned(octet_t'range);
  signal expired : std_ulogic := '0';
  signal fresh   : std_ulogic_vector(IS_LIVE downto 0);
  signal stored  : std_ulogic_vector(IS_LIVE downto 0);
  signal noted   : std_ulogic_vector(LINES downto 0); -- The top bit: an interrupt.
  signal trap    : std_ulogic_vector(LINES downto 0);
  signal live    : std_ulogic;
  signal retired : std_ulogic;
  signal lived   : std_ulogic := '0';
  signal earlier : chip_owner_t := (others => '0');
  signal owner   : chip_owner_t;
  signal later   : chip_owner_t;

begin

  oldest <= newest - (CHIP_PATIENCE - 1);
  slot   <= last when trapped_i = '1' else newest;
  fresh  <= moment_i.live & (moment_i.live and retired_i) &
            std_ulogic_vector(moment_i.owner) & events_i;
  noted  <= ((moment_i.owner(0) xor moment_i.earlier(0)) & lines_i) and trapped_i;

  cycles : entity work.observer_ram
    generic map (
      ADDRESS_BITS => 8,
      DATA_BITS    => fresh'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => '1',
      write_address_i => octet_t(newest),
      data_i          => fresh,
      read_clk_i      => clk_i,
      read_i          => '1',
      read_address_i  => octet_t(oldest),
      data_o          => stored
    );

  traps : entity work.observer_ram
    generic map (
      ADDRESS_BITS => 8,
      DATA_BITS    => noted'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => retired_i or trapped_i,
      write_address_i => octet_t(slot),
      data_i          => noted,
      read_clk_i      => clk_i,
      read_i          => '1',
      read_address_i  => octet_t(oldest),
      data_o          => trap
    );

  live    <= stored(IS_LIVE) and not clear_i;
  retired <= stored(IS_RETIRED) and not clear_i;
  owner   <= unsigned(stored(owner_field_t)) when retired = '1' else earlier;
  later   <= owner + unsigned'(0 => retired and trap(LINES));

  advance : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      newest  <= newest + 1;
      expired <= (expired or to_logic(oldest = last)) and not retired_i;
      lived   <= live;
      earlier <= later;
      if retired_i = '1' then
        last <= newest;
      end if;
      if clear_i = '1' then
        earlier <= (others => '0');
      end if;
    end if;
  end process advance;

  moment_o <= (live, lived, earlier, owner, later);
  events_o <= stored(events_o'range);
  lines_o  <= trap(lines_o'range) and retired;
  unsure_o <= expired;
  tardy_o  <= trapped_i and (expired or to_logic(oldest = last));

end architecture rtl;
