-- SPDX-License-Identifier: Apache-2.0
-- Stands between the buffer and the encoder. It leaves out what precedes the start trigger and, as
-- a flight recorder, all but the last records. The stream opens with a count of the rest.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity chip_sieve is
  port (
    clk_i      : in    std_ulogic;
    start_i    : in    std_ulogic;
    now_i      : in    cycle_t; -- One past the trigger's cycle, as start_i rises.
    link_clk_i : in    std_ulogic;
    setting_i  : in    setting_t;
    run_i      : in    std_ulogic;
    valid_i    : in    std_ulogic;
    ready_o    : out   std_ulogic;
    kind_i     : in    kind_t;
    address_i  : in    word_t;
    detail_i   : in    detail_t;
    value_i    : in    word_t;
    cycle_i    : in    cycle_t;
    valid_o    : out   std_ulogic;
    ready_i    : in    std_ulogic;
    kind_o     : out   kind_t;
    address_o  : out   word_t;
    detail_o   : out   detail_t;
    value_o    : out   word_t;
    cycle_o    : out   cycle_t;
    ended_o    : out   std_ulogic -- The end record has passed.
  );
end entity chip_sieve;

architecture rtl of chip_sieve is

  subtype entry_t is std_ulogic_vector(137 downto 0);

  signal triggered   : std_ulogic := '0';
  signal first_cycle : unsigned(63 downto 0) := (others => '0');
  signal seen        : std_ulogic_vector(0 downto 0);

  signal mode    : std_ulogic_vector(SIEVE_KEEP + SIEVE_KEEP_BITS downto 0) := (others => '0');
  signal keep    : unsigned(SIEVE_KEEP_BITS downto 0);
  signal retires : std_ulogic := '0';
  signal opened  : std_ulogic := '0';
  signal ended   : std_ulogic := '0';
  signal skipped : unsigned(31 downto 0) := (others => '0');
  signal newest  : unsigned(SIEVE_KEEP_BITS downto 0) := (others => '0');
  signal oldest  : unsigned(SIEVE_KEEP_BITS downto 0) := (others => '0');
  signal loaded  : std_ulogic := '0';

  signal is_end    : std_ulogic;
  signal parting   : std_ulogic; -- A tap's last word, which is not counted as a record.
  signal closing   : std_ulogic;
  signal too_soon  : std_ulogic;
  signal absorbing : std_ulogic;
  signal storing   : std_ulogic;
  signal replaying : std_ulogic;
  signal counting  : std_ulogic;
  signal valid     : std_ulogic;
  signal fresh     : entry_t;
  signal stored    : entry_t;
  signal chosen    : entry_t;

begin

  note : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      triggered <= start_i;
      if triggered = '0' then
        first_cycle <= unsigned(now_i) - 1;
      end if;
    end if;
  end process note;

  crossing : entity work.observer_synchroniser
    generic map (
      BITS => 1
    )
    port map (
      clk_i   => link_clk_i,
      rst_i   => '0',
      level_i => (0 => triggered),
      level_o => seen
    );

  keep      <= unsigned(mode(mode'high downto SIEVE_KEEP));
  is_end    <= to_logic(kind_i = KIND_END);
  parting   <= to_logic((retires = '1' and kind_i = KIND_FETCH) or is_open(kind_i));
  closing   <= is_end or parting;
  too_soon  <= mode(SIEVE_WAIT) and not opened and
               not (seen(0) and to_logic(unsigned(cycle_i) >= first_cycle));
  absorbing <= valid_i and not is_end and
               (mode(SIEVE_MUTE) or too_soon or (to_logic(keep /= 0) and not parting));
  storing   <= absorbing and not (mode(SIEVE_MUTE) or too_soon) and to_logic(kind_i /= KIND_TICK);
  replaying <= to_logic(oldest /= newest);
  counting  <= to_logic(skipped /= 0);
  valid     <= valid_i and not absorbing and (loaded or not replaying);
  fresh     <= kind_i & detail_i & address_i & value_i & cycle_i;
  chosen    <= stored when replaying = '1' else fresh;

  ring : entity work.observer_ram
    generic map (
      ADDRESS_BITS => SIEVE_KEEP_BITS,
      DATA_BITS    => entry_t'length
    )
    port map (
      write_clk_i     => link_clk_i,
      write_i         => storing,
      write_address_i => std_ulogic_vector(newest(SIEVE_KEEP_BITS - 1 downto 0)),
      data_i          => fresh,
      read_clk_i      => link_clk_i,
      read_i          => closing,
      read_address_i  => std_ulogic_vector(oldest(SIEVE_KEEP_BITS - 1 downto 0)),
      data_o          => stored
    );

  sift : process (link_clk_i) is
    variable skips : boolean;
  begin
    if rising_edge(link_clk_i) then
      skips  := absorbing = '1' and too_soon = '1' and kind_i /= KIND_TICK and parting = '0';
      opened <= opened or (valid_i and not too_soon);
      loaded <= valid_i and closing and not (valid and ready_i);
      if storing = '1' then
        newest <= newest + 1;
        if newest - oldest = keep then
          oldest <= oldest + 1;
          skips  := true;
        end if;
      end if;
      if skips and skipped /= x"FFFFFFFF" then
        skipped <= skipped + 1;
      end if;
      if (valid and ready_i) = '1' then
        if counting = '1' then
          skipped <= (others => '0');
        elsif replaying = '1' then
          oldest <= oldest + 1;
        else
          ended <= is_end;
        end if;
      end if;
      if writes(setting_i, REGISTER_SIEVE) then
        mode <= setting_i.operand(mode'range);
      elsif setting_i.clear_slots = '1' then
        mode <= (others => '0');
      end if;
      if writes(setting_i, REGISTER_MODE) then
        retires <= setting_i.operand(MODE_RETIRE);
      end if;
      if run_i = '0' then
        opened  <= '0';
        ended   <= '0';
        skipped <= (others => '0');
        newest  <= (others => '0');
        oldest  <= (others => '0');
      end if;
    end if;
  end process sift;

  ready_o   <= absorbing or (ready_i and not (counting or replaying));
  valid_o   <= valid;
  kind_o    <= KIND_LOST when counting = '1' else chosen(137 downto 134);
  detail_o  <= chosen(133 downto 128);
  address_o <= chosen(127 downto 96);
  value_o   <= word_t(skipped) when counting = '1' else chosen(95 downto 64);
  cycle_o   <= chosen(63 downto 0);
  ended_o   <= ended;

end architecture rtl;
