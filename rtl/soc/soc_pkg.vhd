-- SPDX-License-Identifier: Apache-2.0
-- Types, opcodes and the address map of the reference SoC.
--
-- The SoC keeps its state in separate narrow signals and selects with if chains: once synthesised
-- to Verilog, records become wide concatenations and every arm of a case is always evaluated.
-- Functions return once, since an early return makes GHDL test its condition twice.
--
-- In a process, `x <= v when c;` must be the first assignment to x: GHDL 2.0 synthesises it as if
-- it ended in `else x`.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

package soc_pkg is

  subtype word_t is unsigned(31 downto 0);

  subtype half_t is unsigned(15 downto 0);

  subtype byte_t is unsigned(7 downto 0);

  subtype register_number_t is unsigned(4 downto 0);

  subtype funct3_t is unsigned(2 downto 0);

  subtype opcode_t is unsigned(6 downto 0);

  -- The base-2 logarithm of a transfer's bytes.

  subtype size_t is unsigned(1 downto 0);

  constant ZERO : word_t := (others => '0');

  constant SIZE_BYTE : size_t := "00";
  constant SIZE_HALF : size_t := "01";
  constant SIZE_WORD : size_t := "10";

  constant OP_LOAD   : opcode_t := "0000011";
  constant OP_FENCE  : opcode_t := "0001111";
  constant OP_IMM    : opcode_t := "0010011";
  constant OP_AUIPC  : opcode_t := "0010111";
  constant OP_STORE  : opcode_t := "0100011";
  constant OP_REG    : opcode_t := "0110011";
  constant OP_LUI    : opcode_t := "0110111";
  constant OP_BRANCH : opcode_t := "1100011";
  constant OP_JALR   : opcode_t := "1100111";
  constant OP_JAL    : opcode_t := "1101111";
  constant OP_SYSTEM : opcode_t := "1110011";

  constant INSN_ECALL  : word_t := x"00000073";
  constant INSN_EBREAK : word_t := x"00100073";
  constant INSN_WFI    : word_t := x"10500073";
  constant INSN_MRET   : word_t := x"30200073";

  constant FINISHER_BASE : word_t := x"00100000";
  constant CONTROL_BASE  : word_t := x"00102000";
  constant DMA_BASE      : word_t := x"00103000";
  constant SLAVE_BASE    : word_t := x"00110000";
  constant CLINT_BASE    : word_t := x"02000000";
  constant PLIC_BASE     : word_t := x"0C000000";
  constant UART_BASE     : word_t := x"10000000";
  constant RAM_BASE      : word_t := x"80000000";

  -- The settings' registers, from CONTROL_BASE.
  constant PIPELINE_OFFSET    : natural := 16#00#;
  constant CACHE_OFFSET       : natural := 16#04#;
  constant CACHE_SEED_OFFSET  : natural := 16#08#;
  constant WAIT_STATES_OFFSET : natural := 16#0C#;
  constant INTERRUPTS_OFFSET  : natural := 16#10#;
  constant CLOCK_OFFSET       : natural := 16#14#;

  -- Whether address is among the 2 ** bits bytes from base, which is aligned to that size.

  function within (address : word_t; base : word_t; bits : positive) return boolean;

  function to_logic (condition : boolean) return std_ulogic;

  function to_word (condition : boolean) return word_t;

  -- Widens value to a word by copying its top bit.

  function sign_extend (value : unsigned) return word_t;

end package soc_pkg;

package body soc_pkg is

  function within (address : word_t; base : word_t; bits : positive) return boolean is
  begin
    return address(31 downto bits) = base(31 downto bits);
  end function within;

  function to_logic (condition : boolean) return std_ulogic is
    variable result : std_ulogic;
  begin
    if (condition) then
      result := '1';
    else
      result := '0';
    end if;
    return result;
  end function to_logic;

  function to_word (condition : boolean) return word_t is
  begin
    return ZERO(31 downto 1) & to_logic(condition);
  end function to_word;

  function sign_extend (value : unsigned) return word_t is
  begin
    return unsigned(resize(signed(value), 32));
  end function sign_extend;

end package body soc_pkg;
