-- SPDX-License-Identifier: Apache-2.0
-- What RV32I instructions mean: legality, immediates, arithmetic and branch conditions.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

package isa_pkg is

  -- Whether the core runs insn to its end. It does not for ecall. Whether a CSR exists, or a
  -- debugger serves an ebreak, is decided elsewhere.

  function is_executable (insn : word_t) return boolean;

  -- The offset of a load, store or jalr from rs1.

  function register_offset (insn : word_t) return word_t;

  -- The offset of a branch or jal from the pc.

  function jump_offset (insn : word_t) return word_t;

  -- The result of an OP_IMM or OP_REG instruction outside the M extension.

  function compute (insn : word_t; a : word_t; b : word_t) return word_t;

  function branch_holds (funct3 : funct3_t; a : word_t; b : word_t) return boolean;

  -- Widens the low bytes of data as the load with this funct3 does.

  function extend_load (funct3 : funct3_t; data : word_t) return word_t;

end package isa_pkg;

package body isa_pkg is

  function is_executable (insn : word_t) return boolean is
    constant OPCODE : opcode_t             := insn(6 downto 0);
    constant FUNCT3 : funct3_t             := insn(14 downto 12);
    constant FUNCT7 : unsigned(6 downto 0) := insn(31 downto 25);
    variable result : boolean;
  begin
    if (OPCODE = OP_IMM) then
      result := FUNCT3(1 downto 0) /= 1 or FUNCT7 = 0 or (FUNCT7 = 32 and FUNCT3 = 5);
    elsif (OPCODE = OP_REG) then
      result := FUNCT7 <= 1 or (FUNCT7 = 32 and (FUNCT3 = 0 or FUNCT3 = 5));
    elsif (OPCODE = OP_LOAD) then
      result := FUNCT3 /= 3 and FUNCT3 < 6;
    elsif (OPCODE = OP_STORE) then
      result := FUNCT3 < 3;
    elsif (OPCODE = OP_BRANCH) then
      result := FUNCT3(2 downto 1) /= 1;
    elsif (OPCODE = OP_JALR) then
      result := FUNCT3 = 0;
    elsif (OPCODE = OP_FENCE) then
      result := FUNCT3 < 2;
    elsif (OPCODE = OP_SYSTEM) then
      result := FUNCT3(1 downto 0) /= 0 or insn = INSN_MRET or insn = INSN_WFI or
                insn = INSN_EBREAK;
    else
      result := OPCODE = OP_JAL or OPCODE = OP_LUI or OPCODE = OP_AUIPC;
    end if;
    return result;
  end function is_executable;

  function register_offset (insn : word_t) return word_t is
    variable result : word_t;
  begin
    if (insn(6 downto 5) = OP_STORE(6 downto 5)) then
      result := sign_extend(insn(31 downto 25) & insn(11 downto 7));
    else
      result := sign_extend(insn(31 downto 20));
    end if;
    return result;
  end function register_offset;

  function jump_offset (insn : word_t) return word_t is
    variable result : word_t;
  begin
    if (insn(2) = '0') then
      result := sign_extend(insn(31) & insn(7) & insn(30 downto 25) & insn(11 downto 8) & '0');
    else
      result := sign_extend(insn(31) & insn(19 downto 12) & insn(20) & insn(30 downto 21) & '0');
    end if;
    return result;
  end function jump_offset;

  function less_signed (a : word_t; b : word_t) return boolean is
  begin
    return (a xor x"80000000") < (b xor x"80000000");
  end function less_signed;

  function compute (insn : word_t; a : word_t; b : word_t) return word_t is
    constant FUNCT3   : funct3_t              := insn(14 downto 12);
    constant DISTANCE : natural range 0 to 31 := to_integer(b(4 downto 0));
    constant FILL     : word_t                := (others => a(31) and insn(30));
    variable result : word_t;
  begin
    if (FUNCT3 = 0) then
      if (insn(5) = '1' and insn(30) = '1') then
        result := a - b;
      else
        result := a + b;
      end if;
    elsif (FUNCT3 = 1) then
      result := shift_left(a, DISTANCE);
    elsif (FUNCT3 = 5) then
      result := shift_right(a xor FILL, DISTANCE) xor FILL;
    elsif (FUNCT3 = 7) then
      result := a and b;
    elsif (FUNCT3 = 6) then
      result := a or b;
    elsif (FUNCT3 = 4) then
      result := a xor b;
    elsif (FUNCT3 = 3) then
      result := to_word(a < b);
    else
      result := to_word(less_signed(a, b));
    end if;
    return result;
  end function compute;

  function branch_holds (funct3 : funct3_t; a : word_t; b : word_t) return boolean is
    constant NEGATED : boolean := funct3(0) = '1';
    variable result : boolean;
  begin
    if (funct3(2) = '0') then
      result := (a = b) xor NEGATED;
    elsif (funct3(1) = '1') then
      result := (a < b) xor NEGATED;
    else
      result := less_signed(a, b) xor NEGATED;
    end if;
    return result;
  end function branch_holds;

  function extend_load (funct3 : funct3_t; data : word_t) return word_t is
    variable result : word_t;
  begin
    if (funct3(1) = '1') then
      result := data;
    elsif (funct3(0) = '1') then
      result := sign_extend((data(15) and not funct3(2)) & data(15 downto 0));
    else
      result := sign_extend((data(7) and not funct3(2)) & data(7 downto 0));
    end if;
    return result;
  end function extend_load;

end package body isa_pkg;
