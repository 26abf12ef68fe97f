-- SPDX-License-Identifier: Apache-2.0
-- Keeps the monitors' wide registers in RAM, by visiting one monitor in each cycle. Between two
-- visits a few bits count its triggers and stamp its failure.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_ledger is
  generic (
    MONITORS : positive
  );
  port (
    clk_i      : in    std_ulogic;
    clear_i    : in    std_ulogic;
    active_i   : in    std_ulogic; -- It stays high for a round after the last trigger.
    cycle_i    : in    cycle_t;
    triggers_i : in    std_ulogic_vector(MONITORS - 1 downto 0);
    states_i   : in    chip_states_t(MONITORS - 1 downto 0);
    -- The one to write or read.
    monitor_i  : in    std_ulogic_vector(bits_for(MONITORS, 1) - 1 downto 0);
    store_i    : in    std_ulogic;        -- Its mode.
    data_i     : in    word_t;
    look_i     : in    std_ulogic;        -- Once it is not active.
    mode_o     : out   word_t;
    state_o    : out   chip_state_t;
    triggers_o : out   word_t;            -- It stays at all ones.
    cycle_o    : out   cycle_t            -- Of the last visit before the first failure.
  );
end entity chip_ledger;

architecture rtl of chip_ledger is

  constant BITS : positive := monitor_i'length;

  subtype count_t is unsigned(BITS downto 0);

  type counts_t is array (triggers_i'range) of count_t;

  signal turn    : unsigned(BITS - 1 downto 0) := (others => '0');
  signal visited : std_ulogic_vector(turn'range) := (others => '0');
  signal adding  : std_ulogic := '0';
  signal counts  : counts_t := (others => (others => '0'));
  signal count   : count_t := (others => '0');
  signal state   : chip_state_t;
  signal stored  : word_t;
  signal sum     : unsigned(32 downto 0);
  signal total   : word_t;
  signal mode    : word_t;
  signal wanted  : std_ulogic_vector(turn'range);
  signal changed : std_ulogic_vector(turn'range);

begin

  visit : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      turn    <= turn + 1;
      visited <= std_ulogic_vector(turn);
      adding  <= active_i;
      count   <= (others => '0');
      for n in triggers_i'range loop
        if turn = n then
          count     <= counts(n);
          counts(n) <= (0 => triggers_i(n), others => '0');
        elsif triggers_i(n) = '1' then
          counts(n) <= counts(n) + 1;
        end if;
      end loop;
    end if;
  end process visit;

  choose : process (all) is
  begin
    state <= (others => '0');
    for n in states_i'range loop
      if turn = n then
        state <= states_i(n);
      end if;
    end loop;
  end process choose;

  sum     <= resize(unsigned(stored), sum'length) + count;
  total   <= (word_t(sum(word_t'range)) or sum(32)) and not clear_i;
  mode    <= data_i and not clear_i;
  wanted  <= std_ulogic_vector(turn) when active_i = '1' else monitor_i;
  changed <= visited when clear_i = '1' else monitor_i;

  modes : entity work.observer_ram
    generic map (
      ADDRESS_BITS => BITS,
      DATA_BITS    => 32
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => store_i or clear_i,
      write_address_i => changed,
      data_i          => mode,
      read_clk_i      => clk_i,
      read_i          => look_i,
      read_address_i  => monitor_i,
      data_o          => mode_o
    );

  states : entity work.observer_ram
    generic map (
      ADDRESS_BITS => BITS,
      DATA_BITS    => chip_state_t'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => active_i or clear_i,
      write_address_i => std_ulogic_vector(turn),
      data_i          => state,
      read_clk_i      => clk_i,
      read_i          => look_i,
      read_address_i  => monitor_i,
      data_o          => state_o
    );

  totals : entity work.observer_ram
    generic map (
      ADDRESS_BITS => BITS,
      DATA_BITS    => 32
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => adding or clear_i,
      write_address_i => visited,
      data_i          => total,
      read_clk_i      => clk_i,
      read_i          => active_i or look_i,
      read_address_i  => wanted,
      data_o          => stored
    );

  visits : entity work.observer_ram
    generic map (
      ADDRESS_BITS => BITS,
      DATA_BITS    => cycle_t'length
    )
    port map (
      write_clk_i     => clk_i,
      write_i         => not state(CHIP_STATE_FAILED),
      write_address_i => std_ulogic_vector(turn),
      data_i          => cycle_i,
      read_clk_i      => clk_i,
      read_i          => look_i,
      read_address_i  => monitor_i,
      data_o          => cycle_o
    );

  triggers_o <= stored;

end architecture rtl;
