-- SPDX-License-Identifier: Apache-2.0
-- The M extension, in a time that no operand changes.

library ieee;
  use ieee.std_logic_1164.all;
  use ieee.numeric_std.all;

library work;
  use work.soc_pkg.all;

-- The inputs hold from the first step to the last. A product is ready after one step, a quotient
-- or remainder after 33.

entity core_muldiv is
  port (
    clk_i    : in    std_ulogic;
    rst_i    : in    std_ulogic;
    step_i   : in    boolean;
    first_i  : in    boolean;
    funct3_i : in    funct3_t;
    a_i      : in    word_t;
    b_i      : in    word_t;
    result_o : out   word_t
  );
end entity core_muldiv;

architecture rtl of core_muldiv is

  function negate_if (condition : boolean; value : word_t) return word_t is
    variable result : word_t;
  begin
    if (condition) then
      result := ZERO - value;
    else
      result := value;
    end if;
    return result;
  end function negate_if;

  function keep_if (condition : boolean; value : word_t) return word_t is
    variable result : word_t;
  begin
    if (condition) then
      result := value;
    else
      result := ZERO;
    end if;
    return result;
  end function keep_if;

  -- The unsigned product; or the remainder above the dividend, which turns into the quotient.
  signal pair : unsigned(63 downto 0);
  -- What makes the unsigned product's high word signed; or the divisor's magnitude.
  signal operand : word_t;
  signal negate  : boolean;

begin

  regs : process (clk_i) is
    variable a_negative : boolean;
    variable b_negative : boolean;
    variable difference : unsigned(32 downto 0);
  begin
    if rising_edge(clk_i) then
      if (step_i) then
        if (funct3_i(2) = '0') then
          pair    <= a_i * b_i;
          operand <= keep_if(a_i(31) = '1' and funct3_i /= 3, b_i) +
                     keep_if(b_i(31) = '1' and funct3_i = 1, a_i);
        elsif (first_i) then
          a_negative := a_i(31) = '1' and funct3_i(0) = '0';
          b_negative := b_i(31) = '1' and funct3_i(0) = '0';
          pair       <= resize(negate_if(a_negative, a_i), 64);
          operand    <= negate_if(b_negative, b_i);
          negate     <= a_negative when funct3_i(1) = '1' else
                        (a_negative xor b_negative) and b_i /= 0;
        else
          difference := pair(63 downto 31) - operand;
          pair       <= shift_left(pair, 1) when difference(32) = '1' else
                        difference(31 downto 0) & pair(30 downto 0) & '1';
        end if;
      end if;
      if (rst_i = '1') then
        pair    <= (others => '0');
        operand <= ZERO;
      end if;
    end if;
  end process regs;

  result_o <= pair(31 downto 0) when funct3_i = 0 else
              pair(63 downto 32) - operand when funct3_i(2) = '0' else
              negate_if(negate, pair(31 downto 0)) when funct3_i(1) = '0' else
              negate_if(negate, pair(63 downto 32));

end architecture rtl;
