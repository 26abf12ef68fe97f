-- SPDX-License-Identifier: Apache-2.0
-- What the observer does by itself: statistics, rules and triggers, for a little-endian AHB-Lite
-- bus and a retirement port. Firmware or the link sets its registers. See docs/on-chip.md.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;
  use work.step_pkg.all;
  use work.observer_format_pkg.all;
  use work.chip_pkg.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;

entity observer_chip is
  generic (
    MONITORS : positive range 1 to 32
  );
  port (
    clk_i     : in    std_ulogic;
    rst_i     : in    std_ulogic; -- The SoC's. It clears all as it rises; the link may then write.
    over_i    : in    std_ulogic; -- The capture has ended.
    m2s_i     : in    ahb_m2s_t;
    s2m_i     : in    ahb_s2m_t;
    master_i  : in    std_ulogic_vector(3 downto 0);
    retire_i  : in    retire_t;
    slave_i   : in    chip_access_t;
    link_i    : in    chip_access_t; -- Under reset or once over.
    feed_i    : in    chip_feed_t;
    data_o    : out   word_t;
    busy_o    : out   std_ulogic;
    start_o   : out   std_ulogic;    -- High from four cycles after the start trigger.
    stop_o    : out   std_ulogic;
    alarm_o   : out   std_ulogic;
    irq_o     : out   std_ulogic
  );
end entity observer_chip;

architecture rtl of observer_chip is

  subtype set_t is std_ulogic_vector(MONITORS - 1 downto 0);

  signal request  : chip_access_t;
  signal control  : std_ulogic_vector(CHIP_CONTROL_CLEAR - 1 downto 0) := (others => '0');
  signal was_rst  : std_ulogic := '1';
  signal clearing : unsigned(8 downto 0) := (others => '0'); -- A flag above the bucket.
  signal clear    : std_ulogic;
  signal index    : std_ulogic_vector(7 downto 0);
  signal live     : std_ulogic;

  signal code_kind    : kind_t;
  signal code_address : word_t;
  signal data_kind    : kind_t;
  signal data_address : word_t;
  signal lanes        : std_ulogic_vector(3 downto 0);
  signal value        : word_t;

  signal enters  : word_t;
  signal exits   : word_t;
  signal touches : word_t;
  signal holds   : word_t;
  signal torn    : word_t;
  signal trapped : std_ulogic;
  signal astray  : std_ulogic;
  signal depth   : chip_depth_t;

  -- The monitors are three cycles behind.
  signal lived    : std_ulogic_vector(4 downto 1) := (others => '0');
  signal retiring : std_ulogic_vector(2 downto 1) := (others => '0');
  signal cycle    : unsigned(63 downto 0) := (others => '0');
  signal credit   : unsigned(15 downto 0) := (others => '0');
  signal behind   : unsigned(15 downto 0) := (others => '0');
  signal passing  : std_ulogic;
  signal step     : std_ulogic;

  signal fails     : set_t;
  signal failed    : set_t;
  signal doubted   : set_t;
  signal pending   : set_t := (others => '0');
  signal enabled   : set_t := (others => '0');
  signal alarming  : set_t := (others => '0');
  signal starting  : set_t := (others => '0');
  signal stopping  : set_t := (others => '0');
  signal started   : std_ulogic := '0';
  signal stopped   : std_ulogic := '0';
  signal stop      : std_ulogic := '0';
  signal alarm     : std_ulogic := '0';
  signal registers : words_t(set_t'range);
  signal buckets   : words_t(set_t'range);
  signal answer    : word_t := (others => '0');
  signal from_ram  : set_t := (others => '0');
  signal in_block  : set_t;
  signal in_ram    : set_t;

  -- GHDL 2.0 misplaces a constant's bits in a word that other branches assign in part.
  function widened (bits : std_ulogic_vector) return word_t is
  begin
    return word_t(resize(unsigned(bits), word_t'length));
  end function widened;

begin

  request <= link_i when link_i.valid = '1' else
             CHIP_NO_ACCESS when (rst_i or over_i) = '1' else slave_i;
  clear   <= clearing(8);
  index   <= std_ulogic_vector(clearing(7 downto 0)) when clear = '1' else
 request.index(7 downto 0);
  live    <= not (rst_i or over_i);
  passing <= control(CHIP_CONTROL_RUN) and not rst_i and (lived(3) or over_i);
  step    <= lived(4);

  taps : entity work.chip_steps
    port map (
      clk_i => clk_i,
      rst_i => rst_i,
      live_i => live,
      retired_i => control(CHIP_CONTROL_RETIRE),
      priming_i => control(CHIP_CONTROL_PRIME),
      m2s_i => m2s_i,
      s2m_i => s2m_i,
      master_i => master_i,
      retire_i => retire_i,
      code_kind_o => code_kind,
      code_address_o => code_address,
      data_kind_o => data_kind,
      data_address_o => data_address,
      lanes_o => lanes,
      value_o => value
    );

  tracker : entity work.chip_calls
    generic map (
      PROBES => CHIP_CODE_PROBES * MONITORS
    )
    port map (
      clk_i => clk_i,
      clear_i => clear,
      request_i => request,
      kind_i => code_kind and (control(CHIP_CONTROL_RUN) and not rst_i),
      address_i => code_address,
      enters_o => enters,
      exits_o => exits,
      trapped_o => trapped,
      depth_o => depth,
      astray_o => astray
    );

  each_line : for n in word_t'range generate
    fitted : if n < MONITORS generate
      signal store : std_ulogic_vector(3 downto 0);
    begin
      each_register : for k in store'range generate
        store(k) <= to_logic(stores(request, CHIP_DATA + 4 * n + k));
      end generate each_register;

      probe : entity work.chip_data_probe
        port map (
          clk_i => clk_i,
          clear_i => clear,
          store_i => store,
          data_i => request.data,
          priming_i => control(CHIP_CONTROL_PRIME),
          kind_i => data_kind,
          address_i => data_address,
          lanes_i => lanes,
          value_i => value,
          event_o => touches(n),
          holds_o => holds(n),
          torn_o => torn(n)
        );
    else generate
      touches(n) <= '0';
      holds(n)   <= '0';
      torn(n)    <= '0';
    end generate fitted;
  end generate each_line;

  each_monitor : for n in set_t'range generate
    in_block(n) <= request.valid and to_logic(unsigned(request.index(chip_index_t'high downto 4)) =
                                              CHIP_MONITOR / CHIP_MONITOR_STRIDE + n);
    in_ram(n)   <= request.valid and to_logic(unsigned(request.index(chip_index_t'high downto 8)) =
                                              CHIP_HISTOGRAM / CHIP_BUCKETS + n);

    monitor : entity work.chip_monitor
      port map (
        clk_i => clk_i,
        clear_i => clear,
        store_i => in_block(n) and request.write,
        look_i => in_ram(n),
        index_i => index,
        data_i => request.data,
        data_o => registers(n),
        bucket_o => buckets(n),
        passing_i => passing,
        live_i => lived(3),
        cycle_i => cycle_t(cycle),
        step_i => step,
        credit_i => credit,
        behind_i => behind,
        depth_i => depth,
        enters_i => enters,
        exits_i => exits,
        touches_i => touches,
        holds_i => holds,
        torn_i => torn,
        delayed_i => trapped and control(CHIP_CONTROL_RETIRE),
        astray_i => astray,
        fails_o => fails(n),
        failed_o => failed(n),
        doubted_o => doubted(n)
      );
  end generate each_monitor;

  -- Only the next retirement shows whether the cycles since the last belong to a handler.
  keep_time : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      lived    <= lived(3 downto 1) & live;
      retiring <= retiring(1) & (retire_i.valid or not live);
      credit   <= (others => '0');
      if lived(3) = '1' then
        cycle <= cycle + 1;
        if retiring(2) = '1' then
          credit <= behind + 1;
          behind <= (others => '0');
        elsif behind /= x"FFFF" then
          behind <= behind + 1;
        end if;
      end if;
      if rst_i = '1' then
        lived  <= (others => '0');
        cycle  <= (others => '0');
        behind <= (others => '0');
      end if;
    end if;
  end process keep_time;

  obey : process (clk_i) is
  begin
    if rising_edge(clk_i) then
      was_rst <= rst_i;
      pending <= pending or fails;
      alarm   <= alarm or (or (fails and alarming));
      started <= started or (or (fails and starting));
      stopped <= stopped or ((started or not (or starting)) and (or (fails and stopping)));
      stop    <= stop or (stopped and s2m_i.hready); -- The trigger's own transfer must end.
      if clear = '1' then
        clearing <= clearing + 1;
      end if;
      if stores(request, CHIP_CONTROL) then
        control <= request.data(control'range);
      elsif stores(request, CHIP_PENDING) then
        pending <= (pending and not request.data(set_t'range)) or fails;
      elsif stores(request, CHIP_INTERRUPTING) then
        enabled <= request.data(set_t'range);
      elsif stores(request, CHIP_ALARMING) then
        alarming <= request.data(set_t'range);
      elsif stores(request, CHIP_STARTING) then
        starting <= request.data(set_t'range);
      elsif stores(request, CHIP_STOPPING) then
        stopping <= request.data(set_t'range);
      end if;
      if (rst_i = '1' and was_rst = '0') or
         (stores(request, CHIP_CONTROL) and request.data(CHIP_CONTROL_CLEAR) = '1') then
        clearing <= (8 => '1', others => '0');
        control  <= (others => '0');
      end if;
      if clear = '1' then
        pending  <= (others => '0');
        enabled  <= (others => '0');
        alarming <= (others => '0');
        starting <= (others => '0');
        stopping <= (others => '0');
        alarm    <= '0';
        started  <= '0';
        stopped  <= '0';
        stop     <= '0';
      end if;
    end if;
  end process obey;

  tell : process (clk_i) is
    variable word : word_t;
  begin
    if rising_edge(clk_i) then
      if request.valid = '1' then
        word := (others => '0');
        if request.index = chip_index(CHIP_IDENTITY) then
          word := word_t(to_unsigned(CHIP_MAGIC + MONITORS, 32));
        elsif request.index = chip_index(CHIP_CONTROL) then
          word := widened(clear & control);
        elsif request.index = chip_index(CHIP_PENDING) then
          word := widened(pending);
        elsif request.index = chip_index(CHIP_FAILED) then
          word := widened(failed);
        elsif request.index = chip_index(CHIP_DOUBTED) then
          word := widened(doubted);
        elsif request.index = chip_index(CHIP_FEED) then
          word := widened(feed_i);
        end if;
        for n in set_t'range loop
          if in_block(n) = '1' then
            word := registers(n);
          end if;
        end loop;
        answer   <= word;
        from_ram <= in_ram;
      end if;
    end if;
  end process tell;

  choose : process (all) is
    variable word : word_t;
  begin
    word := answer;
    for n in set_t'range loop
      if from_ram(n) = '1' then
        word := buckets(n);
      end if;
    end loop;
    data_o <= word;
  end process choose;

  busy_o  <= clear;
  start_o <= started or (or (fails and starting));
  stop_o  <= stop;
  alarm_o <= alarm;
  irq_o   <= or (pending and enabled);

end architecture rtl;
