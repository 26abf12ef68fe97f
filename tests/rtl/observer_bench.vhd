-- SPDX-License-Identifier: Apache-2.0
-- Plays a script from standard input against the observer, and prints each link byte in hex.
-- It checks the link's handshake itself; tests/unit/test_observer_rtl.c judges the bytes.
--
--   c BYTE    send a command byte          w          wait for the target's reset to end
--   i COUNT   repeat the last cycle        p 0|1      let the link run, or block it
--   d         wait until the link is idle  e          raise the stop input, and let it act
--   s FLAGS HADDR HWDATA HRDATA PC NEXT_PC            one SoC cycle

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.math_real.all;
  use std.textio.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;

entity observer_bench is
  generic (
    POINTS          : positive := 1024;
    RANGES          : natural  := 4;
    BUFFER_RECORDS  : positive := 256;
    MARKED_JUMPS    : boolean  := true;
    WITH_RETIRE_TAP : boolean  := true;
    LINK_PERIOD_PS  : positive := 13000;
    READY_PERCENT   : positive := 100;
    OBEY_HOLD       : boolean  := true
  );
end entity observer_bench;

architecture bench of observer_bench is

  constant PATIENCE : time := 1 ms;

  signal clk        : std_ulogic := '0';
  signal m2s        : ahb_m2s_t;
  signal s2m        : ahb_s2m_t;
  signal master     : std_ulogic := '0';
  signal retire     : retire_t   := RETIRE_NONE;
  signal stop       : std_ulogic := '0';
  signal target_rst : std_ulogic;
  signal hold       : std_ulogic;
  signal link_clk   : std_ulogic := '0';
  signal link_rst   : std_ulogic := '1';
  signal rx_data    : std_ulogic_vector(7 downto 0);
  signal rx_valid   : std_ulogic := '0';
  signal rx_ready   : std_ulogic;
  signal tx_data    : std_ulogic_vector(7 downto 0);
  signal tx_valid   : std_ulogic;
  signal tx_ready   : std_ulogic := '0';
  signal link_idle  : std_ulogic;
  signal blocked    : boolean    := false;

begin

  link_clk <= not link_clk after LINK_PERIOD_PS * 0.5 ps;

  subject : entity work.observer
    generic map (
      POINTS => POINTS, RANGES => RANGES, BUFFER_RECORDS => BUFFER_RECORDS,
      MARKED_JUMPS => MARKED_JUMPS, WITH_RETIRE_TAP => WITH_RETIRE_TAP
    )
    port map (
      clk_i => clk, ahb_m2s_i => m2s, ahb_s2m_i => s2m, hmaster_i => master, retire_i => retire,
      stop_i => stop, target_rst_o => target_rst, hold_o => hold,
      link_clk_i => link_clk, link_rst_i => link_rst,
      rx_data_i => rx_data, rx_valid_i => rx_valid, rx_ready_o => rx_ready,
      tx_data_o => tx_data, tx_valid_o => tx_valid, tx_ready_i => tx_ready, link_idle_o => link_idle
    );

  receive : process (link_clk) is
    variable seed_1  : positive := 1;
    variable seed_2  : positive := 2;
    variable chance  : real;
    variable waiting : boolean  := false;
    variable offered : std_ulogic_vector(7 downto 0);
  begin
    if rising_edge(link_clk) then
      if waiting and tx_valid = '1' and target_rst = '0' then
        assert tx_data = offered report "a byte changed before it was taken" severity failure;
      end if;
      if tx_valid = '1' then
        assert not is_x(tx_data) report "an undefined byte" severity failure;
        assert link_idle = '0' report "idle while sending" severity failure;
        if tx_ready = '1' then
          write(output, to_hstring(tx_data) & LF);
        end if;
      end if;
      waiting := tx_valid = '1' and tx_ready = '0';
      offered := tx_data;
      uniform(seed_1, seed_2, chance);
      tx_ready <= '1' when chance * 100.0 < real(READY_PERCENT) and not blocked else '0';
    end if;
  end process receive;

  play : process is

    variable row    : line;
    variable letter : character;
    variable count  : natural;
    variable flags  : std_ulogic_vector(19 downto 0);
    variable word   : std_ulogic_vector(31 downto 0);

    procedure tick (cycles : natural) is
    begin
      for n in 1 to cycles loop
        wait for 5 ns;
        clk <= '1';
        wait for 5 ns;
        clk <= '0';
        if OBEY_HOLD and hold = '1' then
          wait until hold = '0' for PATIENCE;
          assert hold = '0' report "watchdog: the hold does not end" severity failure;
        end if;
      end loop;
    end procedure tick;

    procedure take (signal field : out std_ulogic_vector(31 downto 0)) is
    begin
      hread(row, word);
      field <= word;
    end procedure take;

    procedure drive_cycle is
    begin
      hread(row, flags);
      m2s.htrans        <= flags(1 downto 0);
      m2s.hwrite        <= flags(2);
      m2s.hprot         <= "001" & flags(3);
      m2s.hsize         <= '0' & flags(5 downto 4);
      m2s.hburst        <= flags(8 downto 6);
      master            <= flags(9);
      s2m.hready        <= flags(10);
      s2m.hresp         <= flags(11);
      retire.valid      <= flags(12);
      retire.compressed <= flags(13);
      retire.trap       <= flags(14);
      retire.intr       <= flags(15);
      retire.busy       <= flags(16);
      take(m2s.haddr);
      take(m2s.hwdata);
      take(s2m.hrdata);
      take(retire.pc_rdata);
      take(retire.pc_wdata);
      tick(1);
    end procedure drive_cycle;

    procedure send_byte is
    begin
      hread(row, word(7 downto 0));
      wait until falling_edge(link_clk);
      rx_data  <= word(7 downto 0);
      rx_valid <= '1';
      wait until rising_edge(link_clk) and rx_ready = '1' for PATIENCE;
      assert rx_ready = '1' report "watchdog: a command is not taken" severity failure;
      rx_valid <= '0';
    end procedure send_byte;

    -- The SoC's clock has stood still since before the commands, so an old capture may linger.
    procedure await_start is
    begin
      stop <= '0';
      if target_rst = '0' then
        tick(2);
      end if;
      assert target_rst = '1' report "the target is not held in reset" severity failure;
      for n in 1 to 1000 loop
        exit when target_rst = '0';
        tick(1);
      end loop;
      assert target_rst = '0' report "watchdog: the target stays in reset" severity failure;
    end procedure await_start;

  begin

    wait for 8 * LINK_PERIOD_PS * 1 ps;
    tick(8);
    link_rst <= '0';
    while not endfile(input) loop
      readline(input, row);
      read(row, letter);
      case letter is
        when 's' =>
          drive_cycle;
        when 'c' =>
          send_byte;
        when 'w' =>
          await_start;
        when 'i' =>
          read(row, count);
          tick(count);
        when 'p' =>
          read(row, count);
          blocked <= count = 1;
        when 'e' =>
          stop <= '1';
          tick(32);
        when others =>
          wait until rising_edge(link_clk) and link_idle = '1' for PATIENCE;
          assert link_idle = '1' report "watchdog: the link is never idle" severity failure;
      end case;
    end loop;
    std.env.finish;
  end process play;

end architecture bench;
