-- SPDX-License-Identifier: Apache-2.0
-- Starts and ends a capture in the SoC clock's domain, and counts its cycles.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;

entity observer_timer is
  generic (
    PRESET_TIME : boolean -- If not, time starts at 0 and has TIME_BITS.
  );
  port (
    link_clk_i : in    std_ulogic;
    setting_i  : in    setting_t;
    run_i      : in    std_ulogic; -- In the link clock's domain, like halt_i.
    halt_i     : in    std_ulogic;
    clk_i      : in    std_ulogic;
    stop_i     : in    std_ulogic;
    rst_o      : out   std_ulogic; -- No capture is going on.
    running_o  : out   std_ulogic; -- Falls once rst_o has taken effect.
    live_o     : out   std_ulogic; -- This cycle is observed.
    cycle_o    : out   cycle_t;    -- Three cycles behind. It stays at the stopping cycle.
    tick_o     : out   std_ulogic; -- An epoch ends.
    finished_o : out   std_ulogic  -- The last record has left the channels.
  );
end entity observer_timer;

architecture rtl of observer_timer is

  constant TOP : natural := TIME_BITS - 1 + (64 - TIME_BITS) * boolean'pos(PRESET_TIME);

  signal orders      : std_ulogic_vector(1 downto 0);
  signal run         : std_ulogic;
  signal running     : std_ulogic                        := '0';
  signal live        : std_ulogic;
  signal was_live    : std_ulogic_vector(3 downto 1)     := (others => '0');
  signal stopped     : std_ulogic_vector(5 downto 1)     := (others => '0');
  signal first_low   : word_t;
  signal first_high  : word_t;
  signal first_cycle : cycle_t;
  signal offset      : unsigned(EPOCH_BITS - 1 downto 0) := (others => '0');
  signal epoch       : unsigned(TOP downto EPOCH_BITS)   := (others => '0');
  signal wraps       : std_ulogic;

begin

  crossing : entity work.observer_synchroniser
    generic map (
      BITS => 2
    )
    port map (
      clk_i   => clk_i,
      rst_i   => '0',
      level_i => halt_i & run_i,
      level_o => orders
    );

  low_half : entity work.observer_register
    generic map (
      NUMBER => REGISTER_TIME_LOW,
      BITS   => 32
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting_i,
      value_o    => first_low
    );

  high_half : entity work.observer_register
    generic map (
      NUMBER => REGISTER_TIME_HIGH,
      BITS   => 32
    )
    port map (
      link_clk_i => link_clk_i,
      setting_i  => setting_i,
      value_o    => first_high
    );

  first_cycle <= (first_high & first_low) and to_logic(PRESET_TIME);
  run         <= orders(0);
  live        <= run and not (stop_i or orders(1) or stopped(1));
  wraps       <= was_live(3) and to_logic(offset = (offset'range => '1'));

  count : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      running  <= run;
      was_live <= was_live(2 downto 1) & live;
      stopped  <= stopped(4 downto 1) & not live;
      tick_o   <= wraps;
      if was_live(3) = '1' then
        offset <= offset + 1;
      end if;
      if wraps = '1' then
        epoch <= epoch + 1;
      end if;

      if run = '0' then
        was_live <= (others => '0');
        stopped  <= (others => '0');
        offset   <= unsigned(first_cycle(offset'range));
        epoch    <= unsigned(first_cycle(epoch'range));
      end if;
    end if;
  end process count;

  rst_o      <= not run;
  running_o  <= running;
  live_o     <= live;
  cycle_o    <= std_ulogic_vector(resize(epoch & offset, cycle_t'length));
  finished_o <= stopped(5); -- A tap may give a step in the second cycle that is not live.

end architecture rtl;
