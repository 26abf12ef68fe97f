-- SPDX-License-Identifier: Apache-2.0
-- Joins the harness to sim_top under GHDL. The records are those of sim/harness/model.h.

package harness_pkg is

  type inputs_t is record
    reset         : integer;
    alone         : integer;
    logging       : integer;
    stop          : integer;
    boot_address  : integer;
    pipeline      : integer;
    cache         : integer;
    cache_seed    : integer;
    wait_states   : integer;
    interrupts_hz : integer;
    ram_rdata     : integer;
    ebreak_done   : integer;
    ebreak_served : integer;
    ebreak_result : integer;
    rx_data       : integer;
    rx_valid      : integer;
    tx_ready      : integer;
  end record inputs_t;

  type outputs_t is record
    status      : integer;
    ram_address : integer;
    ram_wdata   : integer;
    tx_data     : integer;
  end record outputs_t;

  type details_t is record
    console_data : integer;
    exit_code    : integer;
    trap_cause   : integer;
    trap_pc      : integer;
    trap_value   : integer;
    ebreak_pc    : integer;
    a0           : integer;
    a1           : integer;
    witness      : integer_vector(0 to 9);
  end record details_t;

  type exchange_t is record
    clocks  : integer;
    inputs  : inputs_t;
    outputs : outputs_t;
    details : details_t;
  end record exchange_t;

  -- Hands over the outputs, and runs the harness until it wants the next clock edge.

  procedure exchange (
    pins : inout exchange_t
  );

  attribute foreign of exchange : procedure is "VHPIDIRECT libghdl-harness.so shim_exchange";

end package harness_pkg;

package body harness_pkg is

  procedure exchange (
    pins : inout exchange_t
  ) is
  begin

    report "the harness is not linked"
      severity failure;

  end procedure exchange;

end package body harness_pkg;

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.harness_pkg.all;

entity ghdl_top is
  generic (
    MONITORS : natural := 0
  );
end entity ghdl_top;

architecture sim of ghdl_top is

  function to_bits (
    value : integer;
    width : positive
  ) return std_ulogic_vector is

    constant WORD : signed(31 downto 0) := to_signed(value, 32);

  begin

    return std_ulogic_vector(WORD(width - 1 downto 0));

  end function to_bits;

  -- An undefined bit reads as 0, which is what Verilator starts with.

  function to_word (
    bits : std_ulogic_vector
  ) return integer is
  begin

    return to_integer(signed(resize(unsigned(to_stdulogicvector(to_bitvector(bits))), 32)));

  end function to_word;

  signal clk          : std_ulogic;
  signal link_clk     : std_ulogic;
  signal inputs       : inputs_t;
  signal status       : std_ulogic_vector(15 downto 0);
  signal ram_address  : std_ulogic_vector(24 downto 0);
  signal ram_wdata    : std_ulogic_vector(31 downto 0);
  signal tx_data      : std_ulogic_vector(7 downto 0);
  signal console_data : std_ulogic_vector(7 downto 0);
  signal exit_code    : std_ulogic_vector(15 downto 0);
  signal trap_cause   : std_ulogic_vector(31 downto 0);
  signal trap_pc      : std_ulogic_vector(31 downto 0);
  signal trap_value   : std_ulogic_vector(31 downto 0);
  signal ebreak_pc    : std_ulogic_vector(31 downto 0);
  signal a0           : std_ulogic_vector(31 downto 0);
  signal a1           : std_ulogic_vector(31 downto 0);
  signal witness      : std_ulogic_vector(319 downto 0);

begin

  top : entity work.sim_top
    generic map (
      MONITORS => MONITORS
    )
    port map (
      clk_i           => clk,
      reset_i         => to_bits(inputs.reset, 1)(0),
      alone_i         => to_bits(inputs.alone, 1)(0),
      logging_i       => to_bits(inputs.logging, 1)(0),
      stop_i          => to_bits(inputs.stop, 1)(0),
      boot_address_i  => to_bits(inputs.boot_address, 32),
      pipeline_i      => to_bits(inputs.pipeline, 1)(0),
      cache_i         => to_bits(inputs.cache, 1)(0),
      cache_seed_i    => to_bits(inputs.cache_seed, 32),
      wait_states_i   => to_bits(inputs.wait_states, 8),
      interrupts_hz_i => to_bits(inputs.interrupts_hz, 32),
      ram_rdata_i     => to_bits(inputs.ram_rdata, 32),
      ebreak_done_i   => to_bits(inputs.ebreak_done, 1)(0),
      ebreak_served_i => to_bits(inputs.ebreak_served, 1)(0),
      ebreak_result_i => to_bits(inputs.ebreak_result, 32),
      link_clk_i      => link_clk,
      rx_data_i       => to_bits(inputs.rx_data, 8),
      rx_valid_i      => to_bits(inputs.rx_valid, 1)(0),
      tx_ready_i      => to_bits(inputs.tx_ready, 1)(0),
      status_o        => status,
      ram_address_o   => ram_address,
      ram_wdata_o     => ram_wdata,
      tx_data_o       => tx_data,
      console_data_o  => console_data,
      exit_code_o     => exit_code,
      trap_cause_o    => trap_cause,
      trap_pc_o       => trap_pc,
      trap_value_o    => trap_value,
      ebreak_pc_o     => ebreak_pc,
      a0_o            => a0,
      a1_o            => a1,
      witness_o       => witness
    );

  drive : process is

    variable pins : exchange_t;

  begin

    exchange(pins);
    inputs   <= pins.inputs;
    clk      <= '0';
    link_clk <= '0';
    wait for 1 fs;
    clk      <= to_bits(pins.clocks, 2)(0);
    link_clk <= to_bits(pins.clocks, 2)(1);
    wait for 1 fs;

    pins.outputs.status       := to_word(status);
    pins.outputs.ram_address  := to_word(ram_address);
    pins.outputs.ram_wdata    := to_word(ram_wdata);
    pins.outputs.tx_data      := to_word(tx_data);
    pins.details.console_data := to_word(console_data);
    pins.details.exit_code    := to_word(exit_code);
    pins.details.trap_cause   := to_word(trap_cause);
    pins.details.trap_pc      := to_word(trap_pc);
    pins.details.trap_value   := to_word(trap_value);
    pins.details.ebreak_pc    := to_word(ebreak_pc);
    pins.details.a0           := to_word(a0);
    pins.details.a1           := to_word(a1);

    if (inputs.logging /= 0) then

      for i in pins.details.witness'range loop

        pins.details.witness(i) := to_word(witness(32 * i + 31 downto 32 * i));

      end loop;

    end if;

  end process drive;

end architecture sim;
