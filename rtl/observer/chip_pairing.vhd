-- SPDX-License-Identifier: Apache-2.0
-- Turns all monitors' starts and stops into lengths, one at a time. They wait in a queue with their
-- cycle, so the lengths are exact however many come at once.
--
-- It takes a cycle for each start and each length, and one more for each entry of the queue. Two
-- lengths of one monitor are never in adjacent cycles.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_pairing is
  generic (
    MONITORS : positive
  );
  port (
    clk_i     : in    std_ulogic;
    clear_i   : in    std_ulogic;
    cycle_i   : in    cycle_t;
    starts_i  : in    std_ulogic_vector(MONITORS - 1 downto 0);
    stops_i   : in    std_ulogic_vector(MONITORS - 1 downto 0); -- Only of what is open.
    firsts_i  : in    std_ulogic_vector(MONITORS - 1 downto 0); -- The start precedes the stop.
    nested_i  : in    std_ulogic_vector(MONITORS - 1 downto 0); -- A stop ends only the newest.
    full_o    : out   std_ulogic;                               -- These are dropped.
    busy_o    : out   std_ulogic;
    valid_o   : out   std_ulogic;
    monitor_o : out   std_ulogic_vector(bits_for(MONITORS, 1) - 1 downto 0);
    length_o  : out   word_t                                    -- All ones: at least that.
  );
end entity chip_pairing;

architecture rtl of chip_pairing is

  subtype set_t is std_ulogic_vector(MONITORS - 1 downto 0);

  subtype slot_t is unsigned(bits_for(CHIP_OPEN + 1, 1) - 1 downto 0);

  type slots_t is array (set_t'range) of slot_t;

  signal newest  : unsigned(octet_t'range) := (others => '0');
  signal oldest  : unsigned(octet_t'range) := (others => '0');
  signal full    : std_ulogic;
  signal queues  : std_ulogic;
  signal fetches : std_ulogic;
  signal fresh   : std_ulogic_vector(cycle_t'length + 3 * MONITORS - 1 downto 0);
  signal stored  : std_ulogic_vector(fresh'range);

  -- The entry in hand.
  signal cycle   : cycle_t;
  signal starts  : set_t;
  signal stops   : set_t;
  signal firsts  : set_t;
  signal done    : set_t := (others => '1');
  signal due     : set_t;
  signal working : std_ulogic;

  -- The monitor in hand.
  signal monitor  : std_ulogic_vector(monitor_o'range);
  signal opens    : slots_t := (others => (others => '0'));
  signal count    : slot_t;
  signal started  : std_ulogic := '0';
  signal stopped  : std_ulogic := '0';
  signal to_start : std_ulogic;
  signal to_stop  : std_ulogic;
  signal pushes   : std_ulogic;
  signal pops     : std_ulogic;
  signal last     : std_ulogic;
  signal finished : std_ulogic;

  signal popped   : std_ulogic := '0';
  signal previous : std_ulogic_vector(monitor_o'range) := (others => '0');
  signal resting  : std_ulogic := '0';
  signal valid    : std_ulogic := '0';
  signal began    : cycle_t;

begin

  full    <= to_logic(newest + 1 = oldest);
  queues  <= (or (starts_i or stops_i)) and not full;
  fetches <= to_logic(newest /= oldest) and not working;
  fresh   <= cycle_i & firsts_i & stops_i & starts_i;

  queue : entity work.observer_ram
    generic map (
      ADDRESS_BITS => 8,
      DATA_BITS    => fresh'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => queues,
      write_address_i => octet_t(newest),
      data_i          => fresh,
      read_clk_i      => clk_i,
      read_i          => fetches,
      read_address_i  => octet_t(oldest),
      data_o          => stored
    );

  starts  <= stored(MONITORS - 1 downto 0);
  stops   <= stored(2 * MONITORS - 1 downto MONITORS);
  firsts  <= stored(3 * MONITORS - 1 downto 2 * MONITORS);
  cycle   <= stored(stored'high downto 3 * MONITORS);
  due     <= (starts or stops) and not done;
  working <= or due;

  choose : process (all) is
  begin
    monitor <= (others => '0');
    count   <= (others => '0');
    for n in due'range loop
      if due(n) = '1' then
        monitor <= std_ulogic_vector(to_unsigned(n, monitor'length));
        count   <= opens(n);
      end if;
    end loop;
  end process choose;

  to_start <= working and pick(starts, monitor) and not started;
  to_stop  <= working and pick(stops, monitor) and not stopped;
  pushes   <= to_start and (pick(firsts, monitor) or not to_stop);
  pops     <= to_stop and not (pushes or resting);
  last     <= pops and (pick(nested_i, monitor) or to_logic(count <= 1));
  finished <= (pushes and not to_stop) or (last and not to_start);

  beginnings : entity work.observer_ram
    generic map (
      ADDRESS_BITS => monitor'length + slot_t'length,
      DATA_BITS    => cycle_t'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => pushes,
      write_address_i => monitor & std_ulogic_vector(count),
      data_i          => cycle,
      read_clk_i      => clk_i,
      read_i          => pops,
      read_address_i  => monitor & std_ulogic_vector(count - 1),
      data_o          => began
    );

  work_off : process (clk_i) is
    variable length : unsigned(cycle_t'range);
  begin
    if rising_edge(clk_i) then
      newest  <= newest + unsigned'(0 => queues);
      oldest  <= oldest + unsigned'(0 => fetches);
      started <= (started or pushes) and not finished;
      stopped <= (stopped or last) and not finished;
      resting <= pops and not last;
      for n in due'range loop
        if unsigned(monitor) = n and (pushes or pops) = '1' then
          opens(n) <= count + 1 when pushes = '1' else count - 1;
          done(n)  <= finished;
        end if;
      end loop;
      if fetches = '1' then
        done <= (others => '0');
      end if;

      -- The entry stays for a cycle after its last pop.
      popped    <= pops;
      previous  <= monitor;
      valid     <= popped;
      monitor_o <= previous;
      if popped = '1' then
        length   := unsigned(cycle) - unsigned(began);
        length_o <= word_t(length(word_t'range)) or (or length(length'high downto word_t'length));
      end if;

      if clear_i = '1' then
        newest  <= (others => '0');
        oldest  <= (others => '0');
        done    <= (others => '1');
        opens   <= (others => (others => '0'));
        started <= '0';
        stopped <= '0';
      end if;
    end if;
  end process work_off;

  full_o  <= full;
  busy_o  <= working or fetches or popped or valid;
  valid_o <= valid;

end architecture rtl;
