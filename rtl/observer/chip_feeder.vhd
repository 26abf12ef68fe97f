-- SPDX-License-Identifier: Apache-2.0
-- Firmware's way to the command decoder, if the host has left the point table to it. Each byte is a
-- handshake with the link's clock. No record may be kept until firmware says that it has finished.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.observer_pkg.all;
  use work.chip_pkg.all;

entity chip_feeder is
  port (
    clk_i      : in    std_ulogic;
    rst_i      : in    std_ulogic;
    live_i     : in    std_ulogic;
    slave_i    : in    chip_access_t;
    state_o    : out   chip_feed_t;
    mute_o     : out   std_ulogic;
    opening_o  : out   std_ulogic; -- The last cycle of mute_o.
    hold_o     : out   std_ulogic; -- For simulators: a byte needs the link's clock.
    link_clk_i : in    std_ulogic;
    setting_i  : in    setting_t;
    run_i      : in    std_ulogic;
    data_o     : out   octet_t;
    valid_o    : out   std_ulogic;
    ready_i    : in    std_ulogic
  );
end entity chip_feeder;

architecture rtl of chip_feeder is

  signal awaited  : std_ulogic := '0'; -- It changes only between captures.
  signal opening  : std_ulogic := '0';
  signal opened   : std_ulogic := '0';
  signal wanted   : std_ulogic;
  signal busy     : std_ulogic;
  signal held     : octet_t    := x"00";
  signal asked    : std_ulogic := '0';
  signal heard    : std_ulogic_vector(0 downto 0);
  signal due      : std_ulogic;
  signal taken    : std_ulogic := '0';
  signal served   : std_ulogic := '0';
  signal answered : std_ulogic_vector(0 downto 0);

begin

  to_link : entity work.observer_synchroniser
    generic map (
      BITS => 1
    )
    port map (
      clk_i   => link_clk_i,
      rst_i   => '0',
      level_i => (0 => asked),
      level_o => heard
    );

  to_soc : entity work.observer_synchroniser
    generic map (
      BITS => 1
    )
    port map (
      clk_i   => clk_i,
      rst_i   => '0',
      level_i => (0 => served),
      level_o => answered
    );

  wanted <= awaited and live_i and not (opening or opened);
  busy   <= asked xor answered(0);
  due    <= heard(0) xor served;

  ask : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      opening <= '0';
      opened  <= opened or opening;
      if stores(slave_i, CHIP_FEED) and wanted = '1' and busy = '0' then
        if slave_i.data(CHIP_FEED_DONE) = '1' then
          opening <= '1';
        else
          held  <= slave_i.data(held'range);
          asked <= not asked;
        end if;
      end if;
      if rst_i = '1' then
        opened <= '0';
      end if;
    end if;
  end process ask;

  -- The decoder has obeyed a byte once it is ready for the next.
  serve : process (link_clk_i) is
  begin
    if rising_edge(link_clk_i) then
      if (due and ready_i) = '1' then
        taken  <= not taken;
        served <= served xor taken;
      end if;
      if writes(setting_i, REGISTER_AWAIT) then
        awaited <= setting_i.operand(0);
      elsif setting_i.clear_slots = '1' then
        awaited <= '0';
      end if;
    end if;
  end process serve;

  state_o   <= (CHIP_FEED_BUSY => busy, CHIP_FEED_WANTED => wanted);
  mute_o    <= awaited and not opened;
  opening_o <= opening;
  hold_o    <= asked xor served;
  data_o    <= held;
  valid_o   <= due and run_i and not taken;

end architecture rtl;
