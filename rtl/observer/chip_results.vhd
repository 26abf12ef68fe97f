-- SPDX-License-Identifier: Apache-2.0
-- All that the monitors leave to be read: their registers and histograms.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_results is
  generic (
    MONITORS : positive
  );
  port (
    clk_i      : in    std_ulogic;
    clear_i    : in    std_ulogic; -- Lasts while slot_i passes all of its values.
    slot_i     : in    octet_t;    -- Otherwise the low bits of the request's index.
    active_i   : in    std_ulogic;
    cycle_i    : in    cycle_t;
    starts_i   : in    std_ulogic_vector(MONITORS - 1 downto 0);
    stops_i    : in    std_ulogic_vector(MONITORS - 1 downto 0);
    firsts_i   : in    std_ulogic_vector(MONITORS - 1 downto 0);
    nested_i   : in    std_ulogic_vector(MONITORS - 1 downto 0);
    triggers_i : in    std_ulogic_vector(MONITORS - 1 downto 0);
    states_i   : in    chip_states_t(MONITORS - 1 downto 0);
    swamped_o  : out   std_ulogic; -- This cycle's starts and stops are dropped.
    busy_o     : out   std_ulogic;
    request_i  : in    chip_access_t; -- A read is right only when neither active nor busy.
    data_o     : out   word_t         -- 0 after a request for another register.
  );
end entity chip_results;

architecture rtl of chip_results is

  constant BITS : positive := bits_for(MONITORS, 1);

  subtype monitor_t is std_ulogic_vector(BITS - 1 downto 0);

  signal in_registers : std_ulogic;
  signal in_buckets   : std_ulogic;
  signal wanted       : monitor_t;
  signal is_register  : std_ulogic := '0';
  signal is_bucket    : std_ulogic := '0';
  signal number       : unsigned(3 downto 0) := (others => '0');
  signal chosen       : std_ulogic_vector(CHIP_MONITOR_STRIDE - 1 downto 0);

  signal pairing : std_ulogic;
  signal valid   : std_ulogic;
  signal adding  : std_ulogic := '0';
  signal monitor : monitor_t;
  signal length  : word_t;

  signal mode     : word_t;
  signal state    : chip_state_t;
  signal triggers : word_t;
  signal visit    : cycle_t;
  signal count    : word_t;
  signal least    : word_t;
  signal most     : word_t;
  signal sum      : cycle_t;
  signal bucket   : word_t;

begin

  in_registers <= addresses(request_i, CHIP_MONITOR, BITS + number'length);
  in_buckets   <= addresses(request_i, CHIP_HISTOGRAM, BITS + octet_t'length);
  wanted       <= request_i.index(BITS + 7 downto 8) when in_buckets = '1' else
                  request_i.index(BITS + 3 downto 4);

  ledger : entity work.chip_ledger
    generic map (
      MONITORS => MONITORS
    )
    port map (
      clk_i      => clk_i,
      clear_i    => clear_i,
      active_i   => active_i,
      cycle_i    => cycle_i,
      triggers_i => triggers_i,
      states_i   => states_i,
      monitor_i  => wanted,
      store_i    => in_registers and request_i.write and
          to_logic(unsigned(slot_i(3 downto 0)) = CHIP_MONITOR_MODE),
      data_i     => request_i.data,
      look_i     => in_registers and not request_i.write,
      mode_o     => mode,
      state_o    => state,
      triggers_o => triggers,
      cycle_o    => visit
    );

  pairs : entity work.chip_pairing
    generic map (
      MONITORS => MONITORS
    )
    port map (
      clk_i     => clk_i,
      clear_i   => clear_i,
      cycle_i   => cycle_i,
      starts_i  => starts_i,
      stops_i   => stops_i,
      firsts_i  => firsts_i,
      nested_i  => nested_i,
      full_o    => swamped_o,
      busy_o    => pairing,
      valid_o   => valid,
      monitor_o => monitor,
      length_o  => length
    );

  lengths : entity work.chip_tally
    generic map (
      MONITOR_BITS => BITS
    )
    port map (
      clk_i     => clk_i,
      clear_i   => clear_i,
      valid_i   => valid,
      monitor_i => monitor,
      length_i  => length,
      look_i    => in_registers or in_buckets,
      wanted_i  => wanted,
      bucket_i  => slot_i,
      count_o   => count,
      least_o   => least,
      most_o    => most,
      sum_o     => sum,
      bucket_o  => bucket
    );

  remember : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      adding <= valid;
      if request_i.valid = '1' then
        is_register <= in_registers and not request_i.write;
        is_bucket   <= in_buckets;
        number      <= unsigned(request_i.index(number'range));
      end if;
    end if;
  end process remember;

  chosen <= std_ulogic_vector(shift_left(resize(unsigned'(0 => is_register),
      chosen'length), to_integer(number)));

  data_o <= (bucket and is_bucket) or (mode and chosen(CHIP_MONITOR_MODE)) or
            (widened(state) and chosen(CHIP_MONITOR_STATE)) or
            (triggers and chosen(CHIP_MONITOR_TRIGGERS)) or
            (visit(31 downto 0) and chosen(CHIP_MONITOR_CYCLE)) or
            (visit(63 downto 32) and chosen(CHIP_MONITOR_CYCLE + 1)) or
            (count and chosen(CHIP_MONITOR_COUNT)) or (least and chosen(CHIP_MONITOR_LEAST)) or
            (most and chosen(CHIP_MONITOR_MOST)) or
            (sum(31 downto 0) and chosen(CHIP_MONITOR_SUM)) or
            (sum(63 downto 32) and chosen(CHIP_MONITOR_SUM + 1));
  busy_o <= pairing or adding;

end architecture rtl;
