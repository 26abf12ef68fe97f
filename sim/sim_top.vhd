-- SPDX-License-Identifier: Apache-2.0
-- What both simulators run: the reference SoC joined to the observer. sim/harness/model.h
-- describes the ports. Every input is registered, so that Verilator evaluates each piece of logic
-- once in a cycle, and not a second time for the inputs.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;

entity sim_top is
  generic (
    OBSERVED : boolean := true;
    MONITORS : natural := 0;
    -- A guest core takes the place of ours. The other two are as for its observer.
    GUEST          : boolean := false;
    SEPARATE_FETCH : boolean := false;
    RETIRE_PC_ONLY : boolean := false
  );
  port (
    clk_i           : in    std_ulogic;
    reset_i         : in    std_ulogic;
    alone_i         : in    std_ulogic;
    logging_i       : in    std_ulogic;
    stop_i          : in    std_ulogic;
    boot_address_i  : in    std_ulogic_vector(31 downto 0);
    pipeline_i      : in    std_ulogic;
    cache_i         : in    std_ulogic;
    cache_seed_i    : in    std_ulogic_vector(31 downto 0);
    wait_states_i   : in    std_ulogic_vector(7 downto 0);
    interrupts_hz_i : in    std_ulogic_vector(31 downto 0);
    ram_rdata_i     : in    std_ulogic_vector(31 downto 0);
    ebreak_done_i   : in    std_ulogic;
    ebreak_served_i : in    std_ulogic;
    ebreak_result_i : in    std_ulogic_vector(31 downto 0);

    link_clk_i : in    std_ulogic;
    rx_data_i  : in    std_ulogic_vector(7 downto 0);
    rx_valid_i : in    std_ulogic;
    tx_ready_i : in    std_ulogic;

    status_o      : out   std_ulogic_vector(15 downto 0);
    ram_address_o : out   std_ulogic_vector(24 downto 0);
    ram_wdata_o   : out   std_ulogic_vector(31 downto 0);
    tx_data_o     : out   std_ulogic_vector(7 downto 0);

    console_data_o : out   std_ulogic_vector(7 downto 0);
    exit_code_o    : out   std_ulogic_vector(15 downto 0);
    trap_cause_o   : out   std_ulogic_vector(31 downto 0);
    trap_pc_o      : out   std_ulogic_vector(31 downto 0);
    trap_value_o   : out   std_ulogic_vector(31 downto 0);
    ebreak_pc_o    : out   std_ulogic_vector(31 downto 0);
    a0_o           : out   std_ulogic_vector(31 downto 0);
    a1_o           : out   std_ulogic_vector(31 downto 0);
    witness_o      : out   std_ulogic_vector(319 downto 0)
  );
end entity sim_top;

architecture rtl of sim_top is

  signal reset         : std_ulogic;
  signal alone         : std_ulogic;
  signal logging       : std_ulogic;
  signal stop          : std_ulogic;
  signal boot_address  : std_ulogic_vector(31 downto 0);
  signal pipeline      : std_ulogic;
  signal cache         : std_ulogic;
  signal cache_seed    : std_ulogic_vector(31 downto 0);
  signal wait_states   : std_ulogic_vector(7 downto 0);
  signal interrupts_hz : std_ulogic_vector(31 downto 0);
  signal ram_rdata     : std_ulogic_vector(31 downto 0);
  signal ebreak_done   : std_ulogic;
  signal ebreak_served : std_ulogic;
  signal ebreak_result : std_ulogic_vector(31 downto 0);

  signal link_rst : std_ulogic;
  signal rx_data  : std_ulogic_vector(7 downto 0);
  signal rx_valid : std_ulogic;
  signal tx_ready : std_ulogic;

  signal soc_rst    : std_ulogic;
  signal target_rst : std_ulogic;
  signal m2s        : ahb_m2s_t;
  signal s2m        : ahb_s2m_t;
  signal hmaster    : std_ulogic;
  signal retire     : retire_t;

  signal ram_write     : std_ulogic_vector(3 downto 0);
  signal ram_enable    : std_ulogic;
  signal console_valid : std_ulogic;
  signal finished      : std_ulogic;
  signal trapped       : std_ulogic;
  signal hold          : std_ulogic;
  signal rx_ready      : std_ulogic;
  signal tx_valid      : std_ulogic;
  signal ebreak        : std_ulogic;
  signal link_idle     : std_ulogic;

  signal wdata        : std_ulogic_vector(31 downto 0);
  signal slave_select : std_ulogic;
  signal slave_write  : std_ulogic;
  signal slave_index  : std_ulogic_vector(13 downto 0);
  signal slave_rdata  : std_ulogic_vector(31 downto 0);
  signal alarm        : std_ulogic;
  signal irq          : std_ulogic;
  signal triggered    : std_ulogic;
  signal monitored    : std_ulogic;

begin

  soc_inputs : process (clk_i) is
  begin

    if rising_edge(clk_i) then
      reset <= reset_i;
      if (reset_i = '1') then
        alone         <= alone_i;
        logging       <= logging_i;
        boot_address  <= boot_address_i;
        pipeline      <= pipeline_i;
        cache         <= cache_i;
        cache_seed    <= cache_seed_i;
        wait_states   <= wait_states_i;
        interrupts_hz <= interrupts_hz_i;
      end if;
      stop          <= stop_i;
      ram_rdata     <= ram_rdata_i;
      ebreak_done   <= ebreak_done_i;
      ebreak_served <= ebreak_served_i;
      ebreak_result <= ebreak_result_i;
    end if;

  end process soc_inputs;

  link_inputs : process (link_clk_i) is
  begin

    if rising_edge(link_clk_i) then
      link_rst <= reset_i;
      rx_data  <= rx_data_i;
      rx_valid <= rx_valid_i;
      tx_ready <= tx_ready_i;
    end if;

  end process link_inputs;

  -- The arguments of a semihosting call.
  arguments : process (clk_i) is
  begin

    if rising_edge(clk_i) then
      if (retire.valid = '1' and retire.rd_addr = 5d"10") then
        a0_o <= retire.rd_wdata;
      end if;
      if (retire.valid = '1' and retire.rd_addr = 5d"11") then
        a1_o <= retire.rd_wdata;
      end if;
    end if;

  end process arguments;

  soc_rst <= reset or (target_rst and not alone);

  processor : if not GUEST generate

    system : entity work.soc
      generic map (
        WITH_SLAVE => MONITORS > 0
      )
      port map (
        clk_i           => clk_i,
        rst_i           => soc_rst,
        boot_address_i  => boot_address,
        pipeline_i      => pipeline,
        cache_i         => cache,
        cache_seed_i    => cache_seed,
        wait_states_i   => wait_states,
        interrupts_hz_i => interrupts_hz,
        ebreak_o        => ebreak,
        ebreak_pc_o     => ebreak_pc_o,
        ebreak_done_i   => ebreak_done,
        ebreak_served_i => ebreak_served,
        ebreak_result_i => ebreak_result,
        spare_irq_i     => irq and monitored,
        slave_select_o  => slave_select,
        slave_write_o   => slave_write,
        slave_index_o   => slave_index,
        slave_rdata_i   => slave_rdata,
        ram_enable_o    => ram_enable,
        ram_write_o     => ram_write,
        ram_address_o   => ram_address_o,
        ram_wdata_o     => wdata,
        ram_rdata_i     => ram_rdata,
        ahb_m2s_o       => m2s,
        ahb_s2m_o       => s2m,
        hmaster_o       => hmaster,
        retire_o        => retire,
        console_valid_o => console_valid,
        console_data_o  => console_data_o,
        finished_o      => finished,
        exit_code_o     => exit_code_o,
        trapped_o       => trapped,
        trap_cause_o    => trap_cause_o,
        trap_pc_o       => trap_pc_o,
        trap_value_o    => trap_value_o
      );

    observation : if OBSERVED generate

      watcher : entity work.observer
        generic map (
          MONITORS => MONITORS
        )
        port map (
          soc_rst_i      => soc_rst,
          slave_select_i => slave_select,
          slave_write_i  => slave_write,
          slave_index_i  => slave_index,
          slave_wdata_i  => wdata,
          slave_rdata_o  => slave_rdata,
          alarm_o        => alarm,
          irq_o          => irq,
          triggered_o    => triggered,
          clk_i          => clk_i,
          ahb_m2s_i      => m2s,
          ahb_s2m_i      => s2m,
          hmaster_i      => hmaster,
          retire_i       => retire,
          stop_i         => stop,
          target_rst_o   => target_rst,
          hold_o         => hold,
          link_clk_i     => link_clk_i,
          link_rst_i     => link_rst,
          rx_data_i      => rx_data,
          rx_valid_i     => rx_valid,
          rx_ready_o     => rx_ready,
          tx_data_o      => tx_data_o,
          tx_valid_o     => tx_valid,
          tx_ready_i     => tx_ready,
          link_idle_o    => link_idle
        );

    else generate

      target_rst  <= '0';
      slave_rdata <= (others => '0');
      irq         <= '0';
      alarm       <= '0';
      triggered   <= '0';
      hold        <= '0';
      rx_ready    <= '0';
      tx_data_o   <= x"00";
      tx_valid    <= '0';
      link_idle   <= '1';

    end generate observation;

  else generate

    system : entity work.guest_soc
      generic map (
        OBSERVED       => OBSERVED,
        SEPARATE_FETCH => SEPARATE_FETCH,
        RETIRE_PC_ONLY => RETIRE_PC_ONLY
      )
      port map (
        clk_i           => clk_i,
        rst_i           => soc_rst,
        boot_address_i  => boot_address,
        wait_states_i   => wait_states,
        interrupts_hz_i => interrupts_hz,
        ram_enable_o    => ram_enable,
        ram_write_o     => ram_write,
        ram_address_o   => ram_address_o,
        ram_wdata_o     => wdata,
        ram_rdata_i     => ram_rdata,
        console_valid_o => console_valid,
        console_data_o  => console_data_o,
        finished_o      => finished,
        exit_code_o     => exit_code_o,
        trapped_o       => trapped,
        trap_cause_o    => trap_cause_o,
        trap_pc_o       => trap_pc_o,
        trap_value_o    => trap_value_o,
        stop_i          => stop,
        target_rst_o    => target_rst,
        hold_o          => hold,
        link_clk_i      => link_clk_i,
        link_rst_i      => link_rst,
        rx_data_i       => rx_data,
        rx_valid_i      => rx_valid,
        rx_ready_o      => rx_ready,
        tx_data_o       => tx_data_o,
        tx_valid_o      => tx_valid,
        tx_ready_i      => tx_ready,
        link_idle_o     => link_idle,
        ahb_m2s_o       => m2s,
        ahb_s2m_o       => s2m,
        retire_o        => retire
      );

    hmaster     <= '0';
    alarm       <= '0';
    triggered   <= '0';
    ebreak      <= '0';
    ebreak_pc_o <= (others => '0');

  end generate processor;

  monitored <= '1' when MONITORS > 0 else '0';
  -- Zeros spare a simulator the work in other cycles.
  ram_wdata_o <= wdata when ram_write /= "0000" else
                 (others => '0');

  status_o <= triggered & monitored &
              ebreak & link_idle & tx_valid & rx_ready & hold & soc_rst & trapped & finished &
              console_valid & ram_enable & ram_write;

  -- A row of the witness log, whose first byte is the rightmost.
  witness_o <= 23x"0" & alarm & 3x"0" & (retire.rd_addr and retire.valid) &
               7x"0" & (retire.intr and retire.valid) &
               7x"0" & (retire.trap and retire.valid) &
               7x"0" & (retire.compressed and retire.valid) &
               7x"0" & retire.valid &
               7x"0" & s2m.hresp & 7x"0" & s2m.hready & 7x"0" & hmaster & 4x"0" & m2s.hprot &
               5x"0" & m2s.hburst & 5x"0" & m2s.hsize & 7x"0" & m2s.hwrite & 6x"0" & m2s.htrans &
               (retire.rd_wdata and retire.valid) &
               (retire.pc_wdata and retire.valid) &
               (retire.pc_rdata and retire.valid) &
               s2m.hrdata & m2s.hwdata & m2s.haddr when logging = '1' else
               (others => '0');

end architecture rtl;
