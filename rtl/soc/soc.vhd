-- SPDX-License-Identifier: Apache-2.0
-- The reference SoC: an RV32IMC core, a DMA engine, a cache and a subset of the peripherals of
-- QEMU's virt machine. Main RAM and the observer are outside.

library ieee;
  use ieee.std_logic_1164.all;

library work;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;

entity soc is
  generic (
    -- RAM holds 2 ** RAM_ADDRESS_BITS bytes from 0x80000000.
    RAM_ADDRESS_BITS : positive := 27;
    CLOCK_HZ         : positive := 50_000_000
  );
  port (
    clk_i : in    std_ulogic;
    rst_i : in    std_ulogic;

    -- Sampled during reset. Firmware can change the settings afterwards.
    boot_address_i  : in    std_ulogic_vector(31 downto 0);
    pipeline_i      : in    std_ulogic;
    cache_i         : in    std_ulogic;
    cache_seed_i    : in    std_ulogic_vector(31 downto 0);
    wait_states_i   : in    std_ulogic_vector(7 downto 0);
    interrupts_hz_i : in    std_ulogic_vector(31 downto 0);

    -- A level-sensitive interrupt source.
    spare_irq_i : in    std_ulogic;

    -- Main RAM, addressed by word. At a clock edge with ram_enable_o high, it writes the bytes
    -- that ram_write_o selects or, if there are none, reads. ram_rdata_i holds the last word read.
    ram_enable_o  : out   std_ulogic;
    ram_write_o   : out   std_ulogic_vector(3 downto 0);
    ram_address_o : out   std_ulogic_vector(RAM_ADDRESS_BITS - 3 downto 0);
    ram_wdata_o   : out   std_ulogic_vector(31 downto 0);
    ram_rdata_i   : in    std_ulogic_vector(31 downto 0);

    -- The bus on the masters' side of the cache. hmaster_o is 1 in the DMA's address phases.
    ahb_m2s_o : out   ahb_m2s_t;
    ahb_s2m_o : out   ahb_s2m_t;
    hmaster_o : out   std_ulogic;
    retire_o  : out   retire_t;

    -- High for one cycle for each byte that the UART sends.
    console_valid_o : out   std_ulogic;
    console_data_o  : out   std_ulogic_vector(7 downto 0);

    -- Stays high once firmware has written the test finisher.
    finished_o  : out   std_ulogic;
    exit_code_o : out   std_ulogic_vector(15 downto 0);

    -- Stays high once a trap has found its vector outside RAM. The core then stops, and the rest
    -- are that trap's mcause, mepc and mtval.
    trapped_o    : out   std_ulogic;
    trap_cause_o : out   std_ulogic_vector(31 downto 0);
    trap_pc_o    : out   std_ulogic_vector(31 downto 0);
    trap_value_o : out   std_ulogic_vector(31 downto 0)
  );
end entity soc;

architecture rtl of soc is

begin

end architecture rtl;
