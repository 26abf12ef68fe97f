-- SPDX-License-Identifier: Apache-2.0
-- Expands RV32C instructions to the 32-bit instructions that they stand for.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

package compressed_pkg is

  -- A reserved or floating-point encoding comes back zero-extended, which is illegal too and is
  -- what mtval must hold.

  function expand_compressed (c : half_t) return word_t;

end package compressed_pkg;

package body compressed_pkg is

  constant X0 : register_number_t := "00000";
  constant SP : register_number_t := "00010";

  function small_immediate (c : half_t) return unsigned is
    constant VALUE : word_t := sign_extend(c(12) & c(6 downto 2));
  begin
    return VALUE(19 downto 0);
  end function small_immediate;

  function quadrant0 (c : half_t) return word_t is
    constant RS1 : register_number_t := "01" & c(9 downto 7);
    constant RS2 : register_number_t := "01" & c(4 downto 2);
    variable result : word_t;
  begin
    if (c(15 downto 13) = "010") then -- c.lw
      result := "00000" & c(5) & c(12 downto 10) & c(6) & "00" & RS1 & "010" & RS2 & OP_LOAD;
    elsif (c(15 downto 13) = "110") then -- c.sw
      result := "00000" & c(5) & c(12) & RS2 & RS1 & "010" & c(11 downto 10) & c(6) & "00" &
                OP_STORE;
    elsif (c(15 downto 13) = "000" and c(12 downto 5) /= 0) then -- c.addi4spn
      result := "00" & c(10 downto 7) & c(12 downto 11) & c(5) & c(6) & "00" & SP & "000" & RS2 &
                OP_IMM;
    else
      result := resize(c, 32);
    end if;
    return result;
  end function quadrant0;

  function arithmetic (c : half_t) return word_t is
    constant RD  : register_number_t     := "01" & c(9 downto 7);
    constant RS2 : register_number_t     := "01" & c(4 downto 2);
    constant IMM : unsigned(19 downto 0) := small_immediate(c);
    variable result : word_t;
  begin
    if (c(11 downto 10) = "10") then -- c.andi
      result := IMM(11 downto 0) & RD & "111" & RD & OP_IMM;
    elsif (c(12) = '1') then
      result := resize(c, 32);
    elsif (c(11) = '0') then -- c.srli, c.srai
      result := '0' & c(10) & "00000" & c(6 downto 2) & RD & "101" & RD & OP_IMM;
    elsif (c(6 downto 5) = "00") then -- c.sub
      result := "0100000" & RS2 & RD & "000" & RD & OP_REG;
    else
      -- c.xor, c.or, c.and
      result := "0000000" & RS2 & RD & '1' & c(6) & (c(6) and c(5)) & RD & OP_REG;
    end if;
    return result;
  end function arithmetic;

  function quadrant1 (c : half_t) return word_t is
    constant RD  : register_number_t     := c(11 downto 7);
    constant IMM : unsigned(19 downto 0) := small_immediate(c);
    variable result : word_t;
  begin
    if (c(15 downto 13) = "000") then -- c.addi
      result := IMM(11 downto 0) & RD & "000" & RD & OP_IMM;
    elsif (c(15 downto 13) = "010") then -- c.li
      result := IMM(11 downto 0) & X0 & "000" & RD & OP_IMM;
    elsif (c(15 downto 14) = "11") then -- c.beqz, c.bnez
      result := IMM(8 downto 5) & c(6 downto 5) & c(2) & X0 & "01" & c(9 downto 7) & "00" & c(13) &
                c(11 downto 10) & c(4 downto 3) & c(12) & OP_BRANCH;
    elsif (c(14 downto 13) = "01") then -- c.jal, c.j
      result := c(12) & c(8) & c(10 downto 9) & c(6) & c(7) & c(2) & c(11) & c(5 downto 3) &
                IMM(13 downto 5) & "0000" & (not c(15)) & OP_JAL;
    elsif (c(15) = '1') then
      result := arithmetic(c);
    elsif (IMM(5 downto 0) = 0) then
      result := resize(c, 32);
    elsif (RD = SP) then -- c.addi16sp
      result := IMM(7 downto 5) & c(4 downto 3) & c(5) & c(2) & c(6) & "0000" & SP & "000" & SP &
                OP_IMM;
    else
      result := IMM & RD & OP_LUI; -- c.lui
    end if;
    return result;
  end function quadrant1;

  function quadrant2 (c : half_t) return word_t is
    constant RD  : register_number_t := c(11 downto 7);
    constant RS2 : register_number_t := c(6 downto 2);
    variable result : word_t;
  begin
    if (c(15 downto 13) = "100") then
      if (RS2 /= X0 and c(12) = '0') then -- c.mv
        result := "0000000" & RS2 & X0 & "000" & RD & OP_REG;
      elsif (RS2 /= X0) then -- c.add
        result := "0000000" & RS2 & RD & "000" & RD & OP_REG;
      elsif (RD /= X0) then -- c.jr, c.jalr
        result := x"000" & RD & "000" & "0000" & c(12) & OP_JALR;
      elsif (c(12) = '1') then
        result := INSN_EBREAK;
      else
        result := resize(c, 32);
      end if;
    elsif (c(15 downto 13) = "010" and RD /= X0) then -- c.lwsp
      result := "0000" & c(3 downto 2) & c(12) & c(6 downto 4) & "00" & SP & "010" & RD & OP_LOAD;
    elsif (c(15 downto 13) = "110") then -- c.swsp
      result := "0000" & c(8 downto 7) & c(12) & RS2 & SP & "010" & c(11 downto 9) & "00" &
                OP_STORE;
    elsif (c(15 downto 12) = "0000") then -- c.slli
      result := "0000000" & RS2 & RD & "001" & RD & OP_IMM;
    else
      result := resize(c, 32);
    end if;
    return result;
  end function quadrant2;

  function expand_compressed (c : half_t) return word_t is
    variable result : word_t;
  begin
    if (c(0) = '1') then
      result := quadrant1(c);
    elsif (c(1) = '1') then
      result := quadrant2(c);
    else
      result := quadrant0(c);
    end if;
    return result;
  end function expand_compressed;

end package body compressed_pkg;
